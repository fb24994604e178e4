// The nodes of a file, as the diagram reads them, and what the designer asks about them.
import { at, entries, text } from "./tree.js";

export { bare, expressionIn } from "../diagram/expressions.js";
export { END } from "../diagram/kinds.js";
export { below, outlineOf, waysOf } from "../diagram/outline.js";

/**
 * @typedef {import("../diagram/outline.js").Node} Node
 * @typedef {import("../diagram/outline.js").Outline} Outline
 */

/** @param {Outline} outline */
export const listsOf = ({ top, nodes }) => [top, ...[...nodes.values()].flatMap((node) => node.lists)];

/** @param {Node} node @returns {Node[]} It, and those around it. */
export const outwards = (node) => (node ? [node, ...outwards(node.list.parent)] : []);

/** @param {Node} node @returns {Node[]} It, and those inside it. */
export const inwards = (node) => [node, ...node.lists.flatMap((list) => list.nodes.flatMap(inwards))];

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
