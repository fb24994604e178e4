// What follows when a field, parameter, variable or column is renamed or removed. Expressions do not; the check lists them.
import { at, entries, items, text } from "./tree.js";

/**
 * @typedef {import("./tree.js").Edit} Edit
 * @typedef {import("./tree.js").Path} Path
 */

/**
 * The edits that go with giving the entry at `path` another key or, without `key`, with removing it.
 * @param {import("./tree.js").Tree} tree @param {Path} path @param {string} [key] @returns {Edit[]}
 */
export function following(tree, path, key) {
  const [old, holder, owner] = [String(path.at(-1)), path.slice(-3, -1).join("."), path.slice(0, -3)];
  /** @type {(place: Path, op: Edit["op"]) => Edit} */
  const edit = (place, op) => (key ? { op, path: place, value: key } : { op: "remove", path: place });
  /** @param {Path} list @param {Path} inside @returns {any[]} */
  const keysInItems = (list, ...inside) =>
    items(at(tree, ...list))
      .map((_, index) => [...list, index, ...inside])
      .filter((place) => entries(at(tree, ...place)).has(old) && !entries(at(tree, ...place)).has(key))
      .map((place) => edit([...place, old], "rename"));

  if (path.length === 2 && path[0] === "parameters") return keysInItems(["triggers"], "parameters");
  if (holder === "form.fields" || holder === "subprocess.variables") {
    const outputs = [...entries(at(tree, ...owner, "outputs"))];
    const affected = outputs.filter(([, output]) => text(output) === old);
    if (!key && affected.length && affected.length === outputs.length) return [edit([...owner, "outputs"], "set")];
    return affected.map(([variable]) => edit([...owner, "outputs", variable], "set"));
  }
  if (holder === "items.properties") {
    const required = [...owner, "items", "required"];
    const index = items(at(tree, ...required)).findIndex((each) => text(each) === old);
    return [...(index < 0 ? [] : [edit([...required, index], "set")]), ...keysInItems([...owner, "default"])];
  }
  return [];
}
