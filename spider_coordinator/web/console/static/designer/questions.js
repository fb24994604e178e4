// The parameters of a process and the fields of a form, which are written alike.
import { adder, entry, field, keyBox, pair, remover, select, Spot, textField, tick } from "./controls.js";
import { TextBox } from "./text_box.js";
import { isNull, items, text, treeOf } from "./tree.js";
import { Value } from "./values.js";
import { h } from "./vendor/preact.module.js";

/** An empty default is written as null, which keeps it optional. */
class Default extends Spot {
  put = (value) => this.session.put(this.path, value ?? { plain: "null" });

  get tree() {
    return isNull(super.tree) ? undefined : super.tree;
  }
}

const TYPES = {
  string: ["Text", { type: "string" }],
  choice: ["Choice", { type: "string", enum: ["One", "Other"] }],
  integer: ["Whole number", { type: "integer" }],
  number: ["Number", { type: "number" }],
  boolean: ["Yes or no", { type: "boolean" }],
  date: ["Date", { type: "string", format: "date" }],
  "date-time": ["Date and time", { type: "string", format: "date-time" }],
  file: ["File", { type: "file" }],
  array: ["List", { type: "array" }],
  object: ["Object", { type: "object" }],
  any: ["Anything", {}],
};

/** @param {Spot} spot */
function typeOf(spot) {
  const format = spot.at("format").text;
  return spot.at("enum").tree ? "choice" : format.startsWith("date") ? format : spot.at("type").text || "any";
}

/** What only made sense for the old type goes. @param {Spot} spot */
function retype(spot, type) {
  const keys = Object.entries(TYPES[type][1]);
  const stays = new Set(["title", "description", ...keys.map(([key]) => key)]);
  /** @type {import("./tree.js").Edit[]} */
  const sets = keys.map(([key, value]) => ({ op: "set", path: spot.at(key).path, value: treeOf(value) }));
  /** @type {import("./tree.js").Edit[]} */
  const removals = spot.keys.filter((key) => !stays.has(key)).map((key) => ({ op: "remove", path: spot.at(key).path }));
  spot.session.draft.edit([...sets, ...removals]);
}

/** @param {Spot} spot */
function question(spot, noun, index) {
  const [name, type, usual] = [String(spot.path.at(-1)), typeOf(spot), spot.at("default")];
  const choices = items(spot.at("enum").tree).map((each) => text(each));
  const types = Object.entries(TYPES).map(([key, [words]]) => [key, String(words)]);
  const onCommit = (typed) =>
    spot.at("enum").put(
      typed
        .split("\n")
        .map((each) => each.trim())
        .filter(Boolean)
        .map((each) => (spot.at("type").text === "string" ? each : { plain: each })),
    );
  const schema = type === "choice" ? { enum: choices } : TYPES[type]?.[1];
  return entry(
    `${noun} ${name}`,
    [
      keyBox(spot, `Name of ${noun} ${index + 1}`),
      select("Type", type, types, (chosen) => retype(spot, chosen)),
      remover(spot, name),
    ],
    type === "choice" &&
      field("Choices", h(TextBox, { label: "Choices", value: choices.join("\n"), lines: true, onCommit }), {
        help: "One on each line.",
      }),
    pair(textField(spot.at("title"), "Label"), textField(spot.at("description"), "Explanation")),
    tick("Required", usual.tree === undefined, (required) => usual.put(required ? undefined : { plain: "null" })),
    usual.tree !== undefined &&
      type !== "file" &&
      h(Value, { key: type, spot: new Default(spot.session, usual.path), label: "Default", schema, constant: true }),
  );
}

/** @param {Spot} spot @param {string} noun */
export const questions = (spot, noun) => [
  spot.keys.map((key, index) => question(spot.at(key), noun, index)),
  adder(`Add ${noun}`, () => spot.add(noun, treeOf({ type: "string" }))),
];
