// Reads the nodes of a file, which may have any error in it.
import { BLOCKS } from "./blocks.js";
import { at, entries, items, text } from "./tree.js";

/**
 * @typedef {import("./tree.js").Tree} Tree
 * @typedef {import("./tree.js").Path} Path
 * @typedef {{key: string, path: Path, name: string, nodes: Node[], parent: Node | null}} List
 * @typedef {object} Node
 * @property {string} key Its id, unless that is missing or taken.
 * @property {string} name
 * @property {string} kind As in the file, but a gateway is `exclusive` or `parallel`.
 * @property {Tree} tree
 * @property {Path} path
 * @property {number} index
 * @property {List} list The one that it is in.
 * @property {List[]} lists Those inside it.
 * @typedef {{top: List, nodes: Map<string, Node>}} Outline
 */

export const END = "end";
// The first key of a new block is the one that names its kind.
const KINDS = ["activity", ...Object.values(BLOCKS).map(({ keys }) => Object.keys(keys)[0])];

/** @param {Tree} root @returns {Outline} */
export function outlineOf(root) {
  const nodes = new Map();
  /** @returns {List} */
  function listAt(path, parent, key, name = "") {
    const list = { key, path, name, parent, nodes: [] };
    list.nodes = items(at(root, ...path)).map((tree, index) => nodeOf(tree, list, index));
    return list;
  }
  function nodeOf(tree, list, index) {
    const [id, path] = [text(tree, "id"), [...list.path, index]];
    const key = id && id !== END && id !== "start" && !nodes.has(id) ? id : `/${path.join("/")}`;
    const named = KINDS.find((each) => entries(tree).has(each)) ?? "unknown";
    const kind = named === "gateway" ? (text(tree, named) === "parallel" ? "parallel" : "exclusive") : named;
    const node = { key, name: text(tree, "name") || id || "Unnamed", kind, tree, path, index, list, lists: [] };
    nodes.set(key, node);
    if (kind === "subprocess") node.lists = [listAt([...path, kind, "nodes"], node, `${key}/0`)];
    if (kind === "parallel") {
      node.lists = items(at(tree, "branches")).map((branch, number) =>
        listAt(
          [...path, "branches", number, "nodes"],
          node,
          `${key}/${number}`,
          text(branch, "name") || `Branch ${number + 1}`,
        ),
      );
    }
    return node;
  }
  return { top: listAt(["nodes"], null, ""), nodes };
}

/** @param {Outline} outline */
export const listsOf = ({ top, nodes }) => [top, ...[...nodes.values()].flatMap((node) => node.lists)];

/** @param {Node} node */
export const below = (node) => node.list.nodes[node.index + 1]?.key ?? END;

/** @param {Node} node @returns {Node[]} It, and those around it. */
export const outwards = (node) => (node ? [node, ...outwards(node.list.parent)] : []);

/** @param {Node} node @returns {Node[]} It, and those inside it. */
export const inwards = (node) => [node, ...node.lists.flatMap((list) => list.nodes.flatMap(inwards))];

/**
 * The ways on from a node. `way` is `next`, `error`, or the index of a branch.
 * @param {Node} node @returns {{way: string | number, to: string, label: string}[]}
 */
export function waysOf(node) {
  const branch = (tree, way) => ({
    way,
    to: text(tree, "next") || END,
    label: text(tree, "name") || (entries(tree).has("when") ? bare(text(tree, "when")) || "If…" : "Otherwise"),
  });
  const ways =
    node.kind === "exclusive"
      ? items(at(node.tree, "branches")).map(branch)
      : [{ way: "next", to: text(node.tree, "next") || below(node), label: "" }];
  const caught = text(node.tree, "on_error", "next");
  return caught ? [...ways, { way: "error", to: caught, label: "On error" }] : ways;
}

/** The expression without its braces, if the text is one expression and nothing else. */
export function expressionIn(typed) {
  const inside = /^\$\{(.*)\}$/s.exec(typed.trim())?.[1];
  let depth = 0;
  for (const [token] of inside?.matchAll(/'[^']*'|"[^"]*"|[{}]/g) ?? []) {
    depth += { "{": 1, "}": -1 }[token] ?? 0;
    if (depth < 0) return undefined;
  }
  return inside;
}

export const bare = (typed) => expressionIn(typed) ?? typed;

/** The variables that an expression in a node can read, each with where it comes from. @param {Node} [node] */
export function variablesOf(root, { nodes }, node) {
  const found = new Map();
  const add = (name, origin) => name && !found.has(name) && found.set(name, origin);
  const addKeys = (tree, origin) => [...entries(tree).keys()].map((name) => add(name, origin));
  const own = (each) => entries(at(each.tree, "subprocess", "variables"));
  for (const around of outwards(node)) {
    if (at(around.tree, "loop")) add(text(around.tree, "loop", "as") || "item", `Item of ${around.name}`);
    addKeys(own(around), `Variable of ${around.name}`);
  }
  addKeys(at(root, "parameters"), "Parameter");
  addKeys(at(root, "variables"), "Variable");
  for (const each of nodes.values()) {
    for (const name of [...entries(at(each.tree, "outputs")).keys(), text(each.tree, "on_error", "as")]) {
      if (!outwards(each.list.parent).some((around) => own(around).has(name))) add(name, `From ${each.name}`);
    }
  }
  return found;
}
