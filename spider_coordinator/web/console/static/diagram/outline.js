// Reads the nodes of a file, which may have any error in it.
import { at, items, text } from "./tree.js";
import { END, KINDS, kindOf, modifiersOf } from "./kinds.js";

/**
 * @typedef {import("./tree.js").Tree} Tree
 * @typedef {import("./tree.js").Path} Path
 * @typedef {import("./kinds.js").Inside & {key: string, nodes: Node[], parent: Node | null}} List Its path is from the root.
 * @typedef {object} Node
 * @property {string} key Its id, unless that is missing or taken.
 * @property {string} name
 * @property {string} kind A key of `KINDS`.
 * @property {Tree} tree
 * @property {Path} path
 * @property {number} index
 * @property {List} list The one that it is in.
 * @property {List[]} lists Those inside it.
 * @typedef {{top: List, nodes: Map<string, Node>}} Outline
 */

export const START = "start";

/** @param {Tree} root @returns {Outline} */
export function outlineOf(root) {
  const nodes = new Map();
  /** @returns {List} */
  function listAt(path, parent, key, inside = { name: "" }) {
    const list = { ...inside, key, path, parent, nodes: [] };
    list.nodes = items(at(root, ...path)).map((tree, index) => nodeOf(tree, list, index));
    return list;
  }
  function nodeOf(tree, list, index) {
    const [id, path, kind] = [text(tree, "id"), [...list.path, index], kindOf(tree)];
    const key = id && id !== END && id !== START && !nodes.has(id) ? id : `/${path.join("/")}`;
    const node = { key, name: text(tree, "name") || id || "Unnamed", kind, tree, path, index, list, lists: [] };
    nodes.set(key, node);
    node.lists = [KINDS[kind], ...modifiersOf(tree)]
      .flatMap(({ lists }) => lists?.(tree) ?? [])
      .map((inside, number) => listAt([...path, ...inside.path], node, `${key}/${number}`, inside));
    return node;
  }
  return { top: listAt(["nodes"], null, ""), nodes };
}

/** @param {Node} node */
export const below = (node) => node.list.nodes[node.index + 1]?.key ?? END;

/** It is not drawn for a node that never takes it. @param {Node} node @returns {import("./kinds.js").Way} */
export const usualWay = (node) => ({ way: "next", path: [], to: text(node.tree, "next") || below(node), label: "" });

/** The ways on from a node. @param {Node} node @returns {import("./kinds.js").Way[]} */
export function waysOf(node) {
  const usual = usualWay(node);
  return [
    ...(KINDS[node.kind].ways?.(node.tree, usual) ?? [usual]),
    ...modifiersOf(node.tree).flatMap(({ ways }) => ways?.(node.tree) ?? []),
  ];
}
