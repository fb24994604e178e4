// The nodes of a file, as the diagram reads them, and what the designer asks about them.
import { END, handlersOf } from "../diagram/kinds.js";
import { at, entries, text } from "./tree.js";

export { bare, expressionIn } from "../diagram/expressions.js";
export { END, handlersOf } from "../diagram/kinds.js";
export { below, outlineOf, usualWay, waysOf } from "../diagram/outline.js";

/**
 * @typedef {import("../diagram/outline.js").Node} Node
 * @typedef {import("../diagram/outline.js").Outline} Outline
 */

const RUN_FACTS = ["id", "name", "url", "environment", "process", "version", "started_at", "started_by"];

/** @param {Outline} outline */
export const listsOf = ({ top, nodes }) => [top, ...[...nodes.values()].flatMap((node) => node.lists)];

/** @param {Node} node @returns {Node[]} It, and those around it. */
export const outwards = (node) => (node ? [node, ...outwards(node.list.parent)] : []);

/** @param {Node} node @returns {Node[]} It, and those inside it. */
export const inwards = (node) => [node, ...node.lists.flatMap((list) => list.nodes.flatMap(inwards))];

/** The nodes that a node can lead to. @param {Node} node */
export function targets({ list }) {
  const names = Map.groupBy(list.nodes, ({ name }) => name);
  return [
    ...list.nodes.map(({ key, name }) => [key, names.get(name).length > 1 ? `${name} (${key})` : name]),
    [END, "End"],
  ];
}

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
    const written = ["outputs", "set"].flatMap((key) => [...entries(at(each.tree, key)).keys()]);
    for (const name of [...written, ...handlersOf(each.tree).map(({ tree }) => text(tree, "as"))]) {
      if (!outwards(each.list.parent).some((around) => own(around).has(name))) add(name, `From ${each.name}`);
    }
  }
  if (!found.has("run")) for (const fact of RUN_FACTS) add(`run.${fact}`, "About this run");
  return found;
}
