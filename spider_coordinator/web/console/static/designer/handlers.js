// What a node does on an error, and what takes its effect back.
import {
  adder,
  choiceField,
  entry,
  field,
  flag,
  heading,
  note,
  pair,
  remover,
  select,
  textField,
  tick,
  wordsField,
} from "./controls.js";
import { tool } from "../diagram/icons.js";
import { handlersOf, outwards, targets } from "./nodes.js";
import { h } from "../vendor/preact.module.js";

/**
 * @typedef {import("./controls.js").Spot} Spot
 * @typedef {import("./nodes.js").Node} Node
 */

/** Nothing in an `undo` list can be undone itself. @param {Node} node */
const isInUndo = (node) => outwards(node).some(({ list }) => list.isUndo);

/** @param {Spot} spot A handler. @param {Node} node */
const settings = (spot, node) => [
  pair(
    choiceField(spot.at("next"), "Go on at", [["", "The usual node"], ...targets(node)]),
    textField(spot.at("as"), "Variable for the error"),
  ),
  wordsField(spot.at("codes"), "Only for these codes", { placeholder: "All; or such as timeout, declined" }),
  (!isInUndo(node) || spot.at("undo").tree !== undefined) &&
    flag(spot.at("undo"), "First undo what has succeeded in it"),
];

/** The new one goes ahead of one that takes all failures, or it would never be taken. @param {Spot} caught */
function addHandler(caught) {
  const { tree, path, session } = caught;
  const all = Array.isArray(tree) ? tree : [tree instanceof Map ? tree : new Map()];
  const general = all.findIndex((each) => !(each instanceof Map && each.has("codes")));
  const [index, value] = general < 0 ? [all.length, new Map()] : [general, new Map([["codes", ["timeout"]]])];
  if (Array.isArray(tree)) session.draft.edit([{ op: "insert", path: [...path, index], value }]);
  else caught.put(all.toSpliced(index, 0, value));
}

/** @param {Spot} spot @param {Node} node */
export function catching(spot, node) {
  const [caught, handlers] = [spot.at("on_error"), handlersOf(node.tree).map(({ path }) => spot.at(...path))];
  const choices = [
    ["wait", "Fail, and wait for a person"],
    ["on", "Go on"],
  ];
  const change = (chosen) => caught.toggle(chosen === "on", new Map());
  const listed = (each, index) => {
    const title = `Handler ${index + 1}`;
    const raise = () => spot.session.draft.edit([{ op: "move", origin: each.path, path: handlers[index - 1].path }]);
    const head = [
      h("strong", null, title),
      index > 0 && tool("up", `Try ${title} earlier`, raise),
      remover(each, title),
    ];
    return entry(title, head, settings(each, node));
  };
  return [
    field("On an error", select("On an error", caught.tree === undefined ? "wait" : "on", choices, change)),
    handlers.length === 1 ? settings(handlers[0], node) : handlers.map(listed),
    caught.tree !== undefined && adder("Add handler", () => addHandler(caught)),
  ];
}

/** @param {Spot} spot @param {Node} node */
export function undoing(spot, node) {
  const own = spot.at("undo");
  const isOn = own.tree !== undefined;
  if (!isOn && (isInUndo(node) || !["activity", "call", "subprocess"].includes(node.kind))) return null;
  return [
    heading("Undo"),
    tick("Its effect can be taken back", isOn, (on) => own.toggle(on, [])),
    isOn && note("The nodes under Undo, on its card, run when a handler or an abort undoes it."),
  ];
}
