// Reads a process file's tree, which has every scalar as it was typed.

/**
 * @typedef {{plain: string}} Plain An unquoted scalar that can be read as a number, a boolean or null.
 * @typedef {string | Plain | Tree[] | Map<string, Tree>} Tree
 * @typedef {(string | number)[]} Path
 */

/** @returns {Tree} */
export function fromWire(wire) {
  if (Array.isArray(wire)) return wire.map(fromWire);
  return wire.entries ? new Map(wire.entries.map(([key, value]) => [key, fromWire(value)])) : wire;
}

/** @param {Tree | undefined} tree @param {Path} path @returns {Tree | undefined} */
export function at(tree, ...path) {
  let found = tree;
  for (const step of path) found = typeof step === "number" ? items(found)[step] : entries(found).get(step);
  return found;
}

/** @param {Tree | undefined} tree @returns {Tree[]} */
export const items = (tree) => (Array.isArray(tree) ? tree : []);

/** @param {Tree | undefined} tree @returns {Map<string, Tree>} */
export const entries = (tree) => (tree instanceof Map ? tree : new Map());

/** @param {Tree | undefined} tree @returns {tree is Plain} */
export const isPlain = (tree) => typeof tree === "object" && "plain" in tree;

/** Of a scalar, as it was typed; of anything else, nothing. @param {Tree | undefined} tree @param {Path} path */
export function text(tree, ...path) {
  const found = at(tree, ...path);
  return typeof found === "string" ? found : isPlain(found) ? found.plain : "";
}

/** @param {Tree | undefined} tree */
export const isTrue = (tree) => /^(true|yes|on)$/i.test(text(tree));
