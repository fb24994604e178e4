// The branches of the gateways, in their Details.
import { adder, choiceField, conditionField, entry, heading, note, remover, textField } from "./controls.js";
import { tool } from "../diagram/icons.js";
import { below, targets } from "./nodes.js";
import { TextBox } from "./text_box.js";
import { items, treeOf } from "./tree.js";
import { h } from "../vendor/preact.module.js";

/**
 * @typedef {import("./controls.js").Spot} Spot
 * @typedef {import("./nodes.js").Node} Node
 */

const A_CONDITION = 'Such as total > 1000.50 and country == "NL". Numbers have no commas.';

/** @param {Spot} spot @param {Node} node */
export function exclusive(spot, node) {
  const branches = spot.at("branches");
  const all = items(branches.tree).map((_, index) => branches.at(index));
  const fallback = all.findIndex((each) => each.at("when").tree === undefined);
  const insert = (index, keys) =>
    spot.session.draft.edit([
      { op: "insert", path: branches.at(index).path, value: treeOf({ ...keys, next: below(node) }) },
    ]);
  const branch = (each, index) => {
    const [when, title] = [each.at("when"), index === fallback ? "Otherwise" : `Branch ${index + 1}`];
    const raise = () => spot.session.draft.edit([{ op: "move", origin: each.path, path: branches.at(index - 1).path }]);
    return entry(
      title,
      [
        h("strong", null, title),
        index > 0 && index !== fallback && tool("up", `Try ${title} earlier`, raise),
        remover(each, title),
      ],
      index !== fallback &&
        conditionField(when, "Condition", { help: A_CONDITION, kept: true, placeholder: "total > 1000" }),
      choiceField(each.at("next"), "Go to", targets(node)),
      textField(each.at("name"), "Label", { placeholder: "Shown on the arrow" }),
    );
  };
  return [
    heading("Branches"),
    note("The run takes the first branch whose condition holds."),
    all.map(branch),
    h(
      "div",
      { class: "row" },
      adder("Add branch", () => insert(fallback < 0 ? all.length : fallback, { when: "" })),
      fallback < 0 && adder("Add Otherwise", () => insert(all.length, {})),
    ),
  ];
}

/** Of a parallel gateway or a race. @param {Spot} spot @param {Node} node */
export function sideBySide(spot, node) {
  const isRace = node.kind === "race";
  const branch = ({ name }, index) => {
    const each = spot.at("branches", index);
    const box = {
      label: `Name of branch ${index + 1}`,
      value: each.at("name").text,
      placeholder: name,
      onCommit: (typed) => each.at("name").put(typed.trim() || undefined),
    };
    return entry(
      `Branch ${index + 1}`,
      [h(TextBox, box), remover(each, name)],
      conditionField(each.at("when"), "Takes part if"),
      isRace && choiceField(each.at("next"), "If it wins, go to", [["", "What follows the race"], ...targets(node)]),
    );
  };
  return [
    heading("Branches"),
    isRace && note("All begin at once. The first to end wins, and the others are withdrawn."),
    node.lists.filter(({ isUndo }) => !isUndo).map(branch),
    adder("Add branch", () => spot.at("branches").append(treeOf({ nodes: [] }))),
  ];
}
