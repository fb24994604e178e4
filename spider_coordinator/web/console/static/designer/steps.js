// What is particular to each kind of node, at the top of its Details.
import {
  adder,
  choiceField,
  entry,
  field,
  flag,
  heading,
  note,
  partsOf,
  remover,
  select,
  textField,
} from "./controls.js";
import { tool } from "../diagram/icons.js";
import { bare, below, END } from "./nodes.js";
import { questions } from "./questions.js";
import { TextBox } from "./text_box.js";
import { items, text, treeOf } from "./tree.js";
import { mapping, properties } from "./values.js";
import { h } from "../vendor/preact.module.js";

/**
 * @typedef {import("./controls.js").Spot} Spot
 * @typedef {import("./nodes.js").Node} Node
 */

const A_CONDITION = 'Such as total > 1000.50 and country == "NL". Numbers have no commas.';
const A_TIME = "Such as 2030-01-31T09:00+01:00, or ${a_variable}.";
const A_DURATION = "Such as 30s, 10m, 1h30m or 2d.";

/** The nodes that a node can lead to. @param {Node} node */
export function targets({ list }) {
  const names = Map.groupBy(list.nodes, ({ name }) => name);
  return [
    ...list.nodes.map(({ key, name }) => [key, names.get(name).length > 1 ? `${name} (${key})` : name]),
    [END, "End"],
  ];
}

/** @param {Spot} spot @param {Node} node */
function exclusive(spot, node) {
  const branches = spot.at("branches");
  const all = items(branches.tree).map((_, index) => branches.at(index));
  const fallback = all.findIndex((each) => each.at("when").tree === undefined);
  const insert = (index, keys) =>
    spot.session.draft.edit([
      { op: "insert", path: branches.at(index).path, value: treeOf({ ...keys, next: below(node) }) },
    ]);
  const branch = (each, index) => {
    const [when, title] = [each.at("when"), index === fallback ? "Otherwise" : `Branch ${index + 1}`];
    const onCommit = (typed) => when.put(typed.trim() && `\${${bare(typed).trim()}}`);
    const box = {
      label: "Condition",
      value: bare(when.text),
      onCommit,
      expression: true,
      variables: spot.variables,
      placeholder: "total > 1000",
    };
    const raise = () => spot.session.draft.edit([{ op: "move", origin: each.path, path: branches.at(index - 1).path }]);
    return entry(
      title,
      [
        h("strong", null, title),
        index > 0 && index !== fallback && tool("up", `Try ${title} earlier`, raise),
        remover(each, title),
      ],
      index !== fallback && field("Condition", h(TextBox, box), { help: A_CONDITION }),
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

/** @param {Spot} spot @param {Node} node */
function parallel(spot, node) {
  const branch = ({ name }, index) => {
    const each = spot.at("branches", index);
    const box = {
      label: `Name of branch ${index + 1}`,
      value: each.at("name").text,
      placeholder: name,
      onCommit: (typed) => each.at("name").put(typed.trim() || undefined),
    };
    return h("div", { class: "line" }, h(TextBox, box), remover(each, name));
  };
  return [
    heading("Branches"),
    node.lists.map(branch),
    adder("Add branch", () => spot.at("branches").append(treeOf({ nodes: [] }))),
  ];
}

/** @param {Spot} spot */
const subprocess = (spot) => [
  flag(spot.at("subprocess", "same_agent"), "Keep one agent from start to end"),
  heading("Its own variables"),
  note("Each round has these to itself, and Outputs collects them."),
  mapping(spot.at("subprocess", "variables"), "variable"),
];

/** @param {Spot} spot */
function wait(spot) {
  const [time, variables] = [spot.at("wait"), spot.variables];
  const until = time.tree instanceof Map;
  const change = (kind) => {
    time.setAside(until ? "until" : "for");
    time.put(time.recall(kind) ?? (kind === "until" ? treeOf({ until: "" }) : "1m"));
  };
  return [
    field(
      "Wait",
      select(
        "Wait",
        until ? "until" : "for",
        [
          ["for", "For a while"],
          ["until", "Until a time"],
        ],
        change,
      ),
    ),
    textField(until ? time.at("until") : time, until ? "Time" : "Duration", {
      help: until ? A_TIME : A_DURATION,
      kept: true,
      variables,
    }),
  ];
}

/** @param {Spot} spot */
function startRun(spot) {
  const [own, { catalogue }] = [spot.at("start_run"), spot.session];
  const processes = catalogue.processes.map(({ name, title }) => [name, title === name ? name : `${title} (${name})`]);
  const parameters = properties(
    own.at("parameters"),
    catalogue.parametersOf(own.at("process").text),
    undefined,
    "parameter",
  );
  return [
    choiceField(own.at("process"), "Process", [["", "Choose…"], ...processes]),
    textField(own.at("start_at"), "Start at", { placeholder: "Now", help: A_TIME, variables: spot.variables }),
    parameters.length > 0 && [heading("Its parameters"), parameters],
  ];
}

/** @param {Spot} spot */
function form(spot) {
  const [own, variables] = [spot.at("form"), spot.variables];
  const users = own.at("users");
  const names = (typed) => partsOf(typed, /[,;]/);
  const onCommit = (typed) =>
    users.put(typed.includes("${") ? typed.trim() : names(typed).length ? names(typed) : undefined);
  const value =
    users.text ||
    items(users.tree)
      .map((each) => text(each))
      .join(", ");
  return [
    textField(own.at("title"), "Title", { variables, placeholder: "As the Display Name" }),
    textField(own.at("description"), "Instructions", { variables, lines: true }),
    field(
      "Who may fill it in",
      h(TextBox, {
        label: "Who may fill it in",
        value,
        onCommit,
        variables,
        placeholder: "Anyone who may fill in forms",
      }),
      { help: "Users' names, with commas between." },
    ),
    heading("What it asks"),
    questions(own.at("fields"), "field"),
    heading("What it shows"),
    mapping(own.at("show"), "value", { first: "Label" }),
  ];
}

/** @type {Record<string, (spot: Spot, node: Node) => import("preact").ComponentChildren>} */
export const STEPS = { exclusive, parallel, subprocess, wait, start_run: startRun, form };
