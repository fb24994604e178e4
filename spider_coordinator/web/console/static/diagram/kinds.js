// How each kind of node is drawn, in the designer and for a run, and what a new one looks like.
import { entries, items, text } from "./tree.js";
import { bare } from "./expressions.js";

/**
 * @typedef {import("./tree.js").Tree} Tree
 * @typedef {{path: import("./tree.js").Path, name: string}} Inside A list of nodes, by its path from the node.
 * @typedef {{way: string | number, to: string, label: string}} Way `way` is `next`, `error`, or the index of a branch.
 *
 * @typedef {object} Kind
 * @property {string} title
 * @property {string} icon An SVG path, on a square of 16.
 * @property {string} [tone] The colour of the icon.
 * @property {boolean} [isGateway] Its name is the value of the key `gateway`. Any other kind's name is a key itself.
 * @property {(tree: Tree) => string} [detail] It follows the title on the card.
 * @property {(tree: Tree) => Inside[]} [lists] The card grows around them.
 * @property {(tree: Tree, usual: Way) => Way[]} [ways] The arrows that leave it, if not just the usual one.
 * @property {{help: string, id: string, keys: object}} [block] What the designer's Activities list offers.
 *
 * @typedef {object} Modifier
 * @property {{icon: string, label: string}} [mark] It is shown at the right of the card.
 * @property {(tree: Tree) => Inside[]} [lists] They follow those of the node's kind.
 * @property {(tree: Tree) => Way[]} [ways] Likewise.
 */

export const END = "end";

/** @param {Tree} tree */
const branchesOf = (tree) => items(entries(tree).get("branches"));

/** @type {Record<string, Kind>} */
export const KINDS = {
  activity: { title: "Activity", icon: "M8 1.5l5.5 3v7L8 14.5l-5.5-3v-7z" },
  exclusive: {
    title: "Exclusive gateway",
    icon: "M8 1.5 14.5 8 8 14.5 1.5 8zM6.2 6.2l3.6 3.6M9.8 6.2 6.2 9.8",
    tone: "waiting",
    isGateway: true,
    ways: (tree) =>
      branchesOf(tree).map((branch, way) => ({
        way,
        to: text(branch, "next") || END,
        label:
          text(branch, "name") || (entries(branch).has("when") ? bare(text(branch, "when")) || "If…" : "Otherwise"),
      })),
    block: {
      help: "Take one of several ways, by conditions",
      id: "decide",
      keys: { gateway: "exclusive", branches: [{ when: "", next: END }, { next: END }] },
    },
  },
  parallel: {
    title: "Parallel gateway",
    icon: "M8 1.5 14.5 8 8 14.5 1.5 8zM8 5.3v5.4M5.3 8h5.4",
    tone: "waiting",
    isGateway: true,
    lists: (tree) =>
      branchesOf(tree).map((branch, index) => ({
        path: ["branches", index, "nodes"],
        name: text(branch, "name") || `Branch ${index + 1}`,
      })),
    block: {
      help: "Do several things at once, and wait for all",
      id: "together",
      keys: { gateway: "parallel", branches: [{ nodes: [] }, { nodes: [] }] },
    },
  },
  subprocess: {
    title: "Sub-process",
    icon: "M2 2.5h12v11H2zM5 6h6v4H5z",
    tone: "accent",
    lists: () => [{ path: ["subprocess", "nodes"], name: "" }],
    block: { help: "Group nodes, to loop, retry or fail as one", id: "group", keys: { subprocess: { nodes: [] } } },
  },
  form: {
    title: "Form",
    icon: "M3 2h10v12H3zM5.5 5.5h5M5.5 8h5M5.5 10.5h2.5",
    tone: "good",
    block: { help: "Ask a person, and wait for the answer", id: "ask", keys: { form: {} } },
  },
  wait: {
    title: "Wait",
    icon: "M8 1.8a6.2 6.2 0 1 0 .01 0M8 4.7V8l2.3 1.5",
    tone: "busy",
    detail: (tree) => text(tree, "wait") || text(tree, "wait", "until"),
    block: { help: "Pause for a while, or until a time", id: "pause", keys: { wait: "1m" } },
  },
  start_run: {
    title: "Start a run",
    icon: "M4.5 2.5v11L13 8z",
    tone: "accent",
    detail: (tree) => text(tree, "start_run", "process"),
    block: { help: "Start another process, and go on", id: "start_run", keys: { start_run: { process: "" } } },
  },
  // The one node of a trigger run.
  trigger: {
    title: "Trigger",
    icon: "M9 1.5 3.5 9h4L7 14.5 12.5 7h-4z",
    tone: "accent",
    detail: (tree) => text(tree, "trigger"),
    ways: () => [],
  },
  unknown: { title: "Unknown kind", icon: "M5.5 5.5a2.5 2.5 0 1 1 3.8 2.1C8.5 8.1 8 8.7 8 9.7M8 12.5v.01" },
};

/** The keys that a node of any kind may have, as far as they show. @type {Record<string, Modifier>} */
export const MODIFIERS = {
  loop: {
    mark: { icon: "M2.5 8V7a3 3 0 0 1 3-3H13M11 2l2 2-2 2M13.5 8v1a3 3 0 0 1-3 3H3M5 10l-2 2 2 2", label: "Loop" },
  },
  on_error: {
    ways: (tree) => [{ way: "error", to: text(tree, "on_error", "next"), label: "On error" }].filter(({ to }) => to),
  },
};

/** @param {Tree} tree A node, which may have any error in it. */
export function kindOf(tree) {
  const fits = (name) => (KINDS[name].isGateway ? text(tree, "gateway") === name : entries(tree).has(name));
  return Object.keys(KINDS).find(fits) ?? (entries(tree).has("gateway") ? "exclusive" : "unknown");
}

/** @param {Tree} tree */
export const modifiersOf = (tree) =>
  Object.keys(MODIFIERS)
    .filter((key) => entries(tree).has(key))
    .map((key) => MODIFIERS[key]);
