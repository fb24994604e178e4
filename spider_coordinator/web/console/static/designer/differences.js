// What differs between two trees of a process, by node.
import { listsOf, outlineOf } from "./nodes.js";
import { at, entries, same } from "./tree.js";

/**
 * @typedef {import("./tree.js").Tree} Tree
 * @typedef {{what: "Changed" | "Added" | "Removed" | "Moved", key: string, name: string, keys?: string}} Difference
 */

/** The keys whose values differ, leaving aside the nodes inside. */
function differing(old, fresh) {
  const without = (tree) => (tree instanceof Map ? new Map([...tree].filter(([key]) => key !== "nodes")) : tree);
  const own = (tree, key) => {
    const part = at(tree, key);
    if (key === "undo") return part && [];
    if (key === "branches" && Array.isArray(part)) return part.map(without);
    return key === "subprocess" ? without(part) : part;
  };
  const keys = old === fresh ? [] : new Set([...entries(old).keys(), ...entries(fresh).keys()]);
  return [...keys].filter((key) => key !== "nodes" && !same(own(old, key), own(fresh, key))).join(", ");
}

/** The longest run of nodes whose earlier places ascend. All others have been moved past them. */
function steady(nodes, earlierIndex) {
  // `ends[n]` is the run of n + 1 nodes that ends lowest, as a chain from its last node.
  const ends = [];
  for (const { key } of nodes) {
    const index = earlierIndex(key);
    const length = ends.findLastIndex((end) => end.index < index) + 1;
    ends[length] = { key, index, previous: ends[length - 1] };
  }
  const keys = [];
  for (let link = ends.at(-1); link; link = link.previous) keys.push(link.key);
  return keys;
}

/** The process's own keys count as a node whose key is empty. @param {Tree} old @param {Tree} fresh @returns {Difference[]} */
export function differences(old, fresh) {
  const [before, after] = [outlineOf(old).nodes, outlineOf(fresh)];
  const inPlace = new Set(
    listsOf(after).flatMap((list) =>
      steady(
        list.nodes.filter(({ key }) => before.get(key)?.list.key === list.key),
        (key) => before.get(key).index,
      ),
    ),
  );
  /** @type {Difference[]} */
  const found = [{ what: "Changed", key: "", name: "The process", keys: differing(old, fresh) }];
  for (const { key, name, tree } of after.nodes.values()) {
    if (!inPlace.has(key)) found.push({ what: before.has(key) ? "Moved" : "Added", key, name });
    if (before.has(key)) found.push({ what: "Changed", key, name, keys: differing(before.get(key).tree, tree) });
  }
  for (const { key, name } of before.values()) if (!after.nodes.has(key)) found.push({ what: "Removed", key, name });
  return found.filter(({ keys }) => keys !== "");
}
