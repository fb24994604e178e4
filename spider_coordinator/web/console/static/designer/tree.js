// Makes, compares and edits a process file's tree. Trees never change: an edit gives a new one.
import { at, entries, isPlain, items } from "../diagram/tree.js";

export * from "../diagram/tree.js";

/**
 * @typedef {import("../diagram/tree.js").Tree} Tree
 * @typedef {import("../diagram/tree.js").Path} Path
 * @typedef {{op: "set" | "remove" | "rename" | "insert" | "move" | "copy", path: Path, value?: Tree, origin?: Path, before?: string}} Edit
 */

/** @param {Tree | undefined} tree */
export function toWire(tree) {
  if (Array.isArray(tree)) return tree.map(toWire);
  return tree instanceof Map ? { entries: [...tree].map(([key, value]) => [key, toWire(value)]) } : tree;
}

/** @returns {Tree} */
export function treeOf(json) {
  if (Array.isArray(json)) return json.map(treeOf);
  if (json && typeof json === "object") return new Map(Object.entries(json).map(([key, part]) => [key, treeOf(part)]));
  return typeof json === "string" ? json : { plain: JSON.stringify(json) };
}

/** @param {Tree | undefined} tree */
export const isNull = (tree) => isPlain(tree) && ["", "null", "~"].includes(tree.plain);

/** @param {Tree | undefined} one @param {Tree | undefined} other */
export const same = (one, other) => one === other || JSON.stringify(toWire(one)) === JSON.stringify(toWire(other));

/** The wanted name or, if that is taken, the first with a number that is not. @param {{has(name: string): boolean}} taken */
export function unused(wanted, taken) {
  let name = wanted;
  for (let number = 2; taken.has(name); number++) name = `${wanted.replace(/_\d+$/, "")}_${number}`;
  return name;
}

/** What the coordinator will make of the edit, so that it shows at once. @param {Tree} tree @param {Edit} edit */
export function applied(tree, { op, path, value, origin, before }) {
  const change = (root, where, make) => changed(root, where, make, before);
  if (op === "set") return change(tree, path, () => value);
  if (op === "remove") return at(tree, ...path) === undefined ? tree : change(tree, path, () => undefined);
  if (op === "rename") {
    const key = (old) => (old === path.at(-1) ? value : old);
    return change(
      tree,
      path.slice(0, -1),
      (old) => new Map([...entries(old)].map(([each, part]) => [key(each), part])),
    );
  }
  const [list, index] = [path.slice(0, -1), Number(path.at(-1))];
  const longer = change(tree, list, (old) =>
    items(old).toSpliced(index, 0, op === "insert" ? value : at(tree, ...origin)),
  );
  return op === "move" ? change(longer, afterInsertion(origin, path), () => undefined) : longer;
}

/** @param {Path} path @param {Path} inserted */
function afterInsertion(path, inserted) {
  const depth = inserted.length - 1;
  const shifts = inserted.every((step, index) => (index < depth ? step === path[index] : step <= path[index]));
  return shifts ? path.with(depth, Number(path[depth]) + 1) : path;
}

/** @returns {Tree | undefined} */
function changed(tree, path, make, before) {
  const [step, ...rest] = path;
  if (step === undefined) return make(tree);
  const part = changed(at(tree, step), rest, make, before);
  if (typeof step === "number") return items(tree).toSpliced(step, 1, ...(part === undefined ? [] : [part]));
  const pairs = [...entries(tree)];
  const [own, ahead] = [step, before].map((wanted) => pairs.findIndex(([key]) => key === wanted));
  if (part === undefined) return new Map(pairs.filter(([key]) => key !== step));
  return new Map(own < 0 && ahead >= 0 ? pairs.toSpliced(ahead, 0, [step, part]) : pairs).set(step, part);
}
