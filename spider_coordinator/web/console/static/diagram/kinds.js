// How each kind of node is drawn, in the designer and for a run, and what a new one looks like.
import { at, entries, isTrue, items, text } from "./tree.js";
import { bare } from "./expressions.js";

/**
 * @typedef {import("./tree.js").Tree} Tree
 * @typedef {import("./tree.js").Path} Path
 * @typedef {{path: Path, name: string, when?: string, isUndo?: boolean}} Inside A list of nodes, by its path from the node.
 *
 * @typedef {object} Way
 * @property {string | number} way It is `next`, the index of a branch, or `error` with the index of a handler.
 * @property {Path} path From the node to the mapping that has this way's `next`.
 * @property {string} to
 * @property {string} label
 *
 * @typedef {object} Kind
 * @property {string} title
 * @property {string} icon An SVG path, on a square of 16.
 * @property {string} [tone] The colour of the icon.
 * @property {boolean} [isGateway] Its name is the value of the key `gateway`. Any other kind's name is a key itself.
 * @property {(tree: Tree) => boolean} [fits] Tells it from another kind, whose key it shares.
 * @property {(tree: Tree) => string} [detail] It follows the title on the card.
 * @property {(tree: Tree) => Inside[]} [lists] The card grows around them.
 * @property {(tree: Tree, usual: Way) => Way[]} [ways] The arrows that leave it, if not just the usual one.
 * @property {{title?: string, help: string, id: string, keys: object}} [block] What the designer's Activities list offers.
 *
 * @typedef {object} Modifier
 * @property {{icon: string, label: string}} [mark] It is shown at the right of the card.
 * @property {(tree: Tree) => string} [detail] It follows the mark's label.
 * @property {(tree: Tree) => Inside[]} [lists] They follow those of the node's kind.
 * @property {(tree: Tree) => Way[]} [ways] Likewise.
 */

export const END = "end";

/** @param {Tree} tree */
const branchesOf = (tree) => items(entries(tree).get("branches"));

/** @param {Tree} tree A node or a branch. */
export const conditionOf = (tree) => (entries(tree).has("when") ? bare(text(tree, "when")) || "…" : "");

/** A node's `on_error` is one handler, or a list of them. @param {Tree} tree @returns {{path: Path, tree: Tree}[]} */
export function handlersOf(tree) {
  const given = at(tree, "on_error");
  if (Array.isArray(given)) return given.map((each, index) => ({ path: ["on_error", index], tree: each }));
  return given === undefined ? [] : [{ path: ["on_error"], tree: given }];
}

/** @param {Way["way"]} way */
export const isError = (way) => String(way).startsWith("error");

/** @param {Tree} tree @returns {Inside[]} */
const branchLists = (tree) =>
  branchesOf(tree).map((branch, index) => ({
    path: ["branches", index, "nodes"],
    name: text(branch, "name") || `Branch ${index + 1}`,
    when: conditionOf(branch),
  }));

/** The usual way of a node that does not take it by itself, if it is open all the same. @param {Tree} tree @param {Way} usual */
function bypass(tree, usual) {
  if (entries(tree).has("loop") || handlersOf(tree).some((each) => !text(each.tree, "next"))) return [usual];
  return ifSkipped(tree, usual);
}

/** @param {Tree} tree @param {Way} usual */
const ifSkipped = (tree, usual) => (conditionOf(tree) ? [{ ...usual, label: "Skipped" }] : []);

/** @param {Tree} tree @param {Way} usual @returns {Way[]} */
function waysOfRace(tree, usual) {
  const lists = branchLists(tree);
  const all = branchesOf(tree).map((branch, way) => ({
    way,
    path: ["branches", way],
    to: text(branch, "next"),
    label: `${lists[way].name} wins`,
  }));
  const [own, others] = [all.filter(({ to }) => to), all.filter(({ to }) => !to)];
  const [mayHaveNone, bypasses] = [lists.every(({ when }) => when), bypass(tree, usual)];
  if (!own.length) return [usual];
  if (!others.length && !mayHaveNone) return [...own.toReversed(), ...bypasses];
  const isOfOneBranch = others.length === 1 && !mayHaveNone && !bypasses.length;
  const shared = { ...usual, label: isOfOneBranch ? others[0].label : "Otherwise" };
  // The layout puts later arrows further left, and each should leave below its branch.
  const place = others[0]?.way ?? own.length;
  return [...own.slice(0, place), shared, ...own.slice(place)].toReversed();
}

/** @param {Tree} handler */
function labelOf(handler) {
  const codes =
    text(handler, "codes") ||
    items(at(handler, "codes"))
      .map((each) => text(each))
      .join(", ");
  return `On ${codes || "error"}${isTrue(at(handler, "undo")) ? ": undo" : ""}`;
}

/** @type {Record<string, Kind>} */
export const KINDS = {
  activity: { title: "Activity", icon: "M8 1.5l5.5 3v7L8 14.5l-5.5-3v-7z" },
  exclusive: {
    title: "Exclusive gateway",
    icon: "M8 1.5 14.5 8 8 14.5 1.5 8zM6.2 6.2l3.6 3.6M9.8 6.2 6.2 9.8",
    tone: "waiting",
    isGateway: true,
    ways: (tree, usual) => [
      ...branchesOf(tree).map((branch, way) => ({
        way,
        path: ["branches", way],
        to: text(branch, "next") || END,
        label:
          text(branch, "name") || (entries(branch).has("when") ? bare(text(branch, "when")) || "If…" : "Otherwise"),
      })),
      ...ifSkipped(tree, usual),
    ],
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
    lists: branchLists,
    block: {
      help: "Do several things at once, and wait for all",
      id: "together",
      keys: { gateway: "parallel", branches: [{ nodes: [] }, { nodes: [] }] },
    },
  },
  race: {
    title: "Race",
    icon: "M3.5 14.5v-12M3.5 3h9l-2 3 2 3h-9",
    tone: "waiting",
    isGateway: true,
    lists: branchLists,
    ways: waysOfRace,
    block: {
      help: "Do several things at once, and go on with the first that ends",
      id: "race",
      keys: { gateway: "race", branches: [{ nodes: [] }, { nodes: [] }] },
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
  message: {
    title: "Message",
    icon: "M2 3.5h12v9H2zM2 4l6 4.7L14 4",
    tone: "busy",
    fits: (tree) => ["message", "key"].some((key) => at(tree, "wait", key) !== undefined),
    detail: (tree) => text(tree, "wait", "message"),
    block: {
      title: "Wait for a message",
      help: "Wait until another system or run sends word",
      id: "receive",
      keys: { wait: { message: "" } },
    },
  },
  send: {
    title: "Send",
    icon: "M14 2 2 7l4.7 2.3L9 14zM14 2 6.7 9.3",
    tone: "busy",
    detail: (tree) => text(tree, "send", "message"),
    block: {
      title: "Send a message",
      help: "Send word to a run that waits for it",
      id: "send",
      keys: { send: { message: "" } },
    },
  },
  call: {
    title: "Call",
    icon: "M9.5 2.5h4v11h-4M2 5.5h7.5M7.5 3.5l2 2-2 2M9.5 10.5H2M4 8.5l-2 2 2 2",
    tone: "accent",
    detail: (tree) => text(tree, "call", "process"),
    block: {
      title: "Call a process",
      help: "Run another process, and wait for its outputs",
      id: "call",
      keys: { call: { process: "" } },
    },
  },
  start_run: {
    title: "Start a run",
    icon: "M4.5 2.5v11L13 8z",
    tone: "accent",
    detail: (tree) => text(tree, "start_run", "process"),
    block: { help: "Start another process, and go on", id: "start_run", keys: { start_run: { process: "" } } },
  },
  set: {
    title: "Set",
    icon: "M3 6h10M3 10h10",
    tone: "good",
    detail: (tree) => [...entries(at(tree, "set")).keys()].join(", "),
    block: { help: "Give variables new values, with no agent", id: "set", keys: { set: {} } },
  },
  fail: {
    title: "Fail",
    icon: "M5.4 1.8h5.2l3.6 3.6v5.2l-3.6 3.6H5.4l-3.6-3.6V5.4zM8 5v3.5M8 11v.01",
    tone: "bad",
    detail: (tree) =>
      [text(tree, "fail", "code"), isTrue(at(tree, "fail", "abort")) && "aborts"].filter(Boolean).join(" · "),
    ways: bypass,
    block: { help: "Fail on purpose, or abort the run", id: "fail", keys: { fail: { message: "" } } },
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
    ways: (tree) =>
      handlersOf(tree)
        .map((each, index) => ({
          way: `error ${index}`,
          path: each.path,
          to: text(each.tree, "next"),
          label: labelOf(each.tree),
        }))
        .filter(({ to }) => to),
  },
  timeout: {
    mark: { icon: "M4 2h8M4 14h8M5 2v2.5L11 11.5V14M11 2v2.5L5 11.5V14", label: "Timeout" },
    detail: (tree) => text(tree, "timeout"),
  },
  undo: { lists: () => [{ path: ["undo"], name: "Undo", isUndo: true }] },
};

/** @param {Tree} tree A node, which may have any error in it. */
export function kindOf(tree) {
  const names = Object.keys(KINDS);
  const isNamed = (name) => (KINDS[name].isGateway ? text(tree, "gateway") === name : entries(tree).has(name));
  const found =
    names.find((name) => KINDS[name].fits?.(tree)) ?? names.find((name) => !KINDS[name].fits && isNamed(name));
  return found ?? (entries(tree).has("gateway") ? "exclusive" : "unknown");
}

/** @param {Tree} tree */
export const modifiersOf = (tree) =>
  Object.keys(MODIFIERS)
    .filter((key) => entries(tree).has(key))
    .map((key) => MODIFIERS[key]);
