// The parameters of a process and the fields of a form, which are written alike.
import {
  adder,
  entry,
  field,
  keyBox,
  note,
  numberIn,
  numberProblem,
  pair,
  partsOf,
  remover,
  StandIn,
  select,
  textField,
  tick,
} from "./controls.js";
import { showNumber } from "../numbers.js";
import { chooserOf, retype, schemaOf, TYPES, typeOf } from "./question_types.js";
import { TextBox } from "./text_box.js";
import { isNull, items, text, treeOf } from "./tree.js";
import { Value } from "./values.js";
import { h } from "../vendor/preact.module.js";

/** @typedef {import("./controls.js").Spot} Spot */

/** @param {Spot} spot The schema that lists them. */
function choices(spot) {
  const [own, type] = [spot.at("enum"), spot.at("type").text];
  const [areNumbers, whole] = [["integer", "number"].includes(type), type === "integer"];
  const listed = items(own.tree);
  const shown = (choice) => (areNumbers ? showNumber(text(choice)) : text(choice));
  const written = (line) => listed.find((each) => shown(each) === line) ?? (areNumbers ? numberIn(line, whole) : line);
  const problem = (typed) => {
    const lines = partsOf(typed, "\n");
    if (!lines.length) return "At least one choice is needed.";
    return (areNumbers && lines.map((line) => numberProblem(line, whole)).find(Boolean)) || "";
  };
  const onCommit = (typed) => own.put(partsOf(typed, "\n").map(written));
  const box = { label: "Choices", value: listed.map(shown).join("\n"), lines: true, onCommit, problem };
  return field("Choices", h(TextBox, box), { help: "One on each line." });
}

/** What a question and a column both have: a name, a type, and perhaps choices. @param {Spot} spot */
function declaration(spot, noun, index, types, ...rest) {
  const [name, type] = [String(spot.path.at(-1)), typeOf(spot)];
  const [offered, chooser] = [types.map(([key, { words }]) => [key, words]), chooserOf(spot, type)];
  return entry(
    `${noun} ${name}`,
    [
      keyBox(spot, `Name of ${noun} ${index + 1}`),
      select(noun === "column" ? `Type of column ${index + 1}` : "Type", type, offered, (chosen) =>
        retype(spot, chosen),
      ),
      remover(spot, name),
    ],
    chooser && choices(chooser),
    ...rest,
  );
}

/** @param {Spot} row The schema of a table's items. */
function columns(row) {
  const [all, required] = [row.at("properties"), row.at("required")];
  const types = Object.entries(TYPES).filter(([, { inCell }]) => inCell);
  const column = (name, index) => {
    const place = items(required.tree).findIndex((each) => text(each) === name);
    const require = (on) => (on ? required.append(name) : required.at(place).put(undefined));
    const label = textField(all.at(name, "title"), "Label");
    return declaration(all.at(name), "column", index, types, label, tick("Required in each row", place >= 0, require));
  };
  return field(
    "Columns",
    h(
      "div",
      { class: "inside" },
      all.keys.map(column),
      adder("Add column", () => all.add("column", treeOf({ type: "string" }))),
    ),
  );
}

/** In the file, one without a default is required, and a default of null only makes it optional. @param {Spot} spot */
function requiredOrDefault(spot, type) {
  const usual = spot.at("default");
  const required = tick("Required", usual.tree === undefined, (on) => usual.toggle(!on, treeOf(null)));
  if (usual.tree === undefined) {
    const former = usual.recall();
    return [required, former !== undefined && !isNull(former) && note("Its default comes back if you untick this.")];
  }
  if (["file", "files"].includes(type) && isNull(usual.tree)) return required;
  const shown = new StandIn(usual, isNull(usual.tree) ? undefined : usual.tree, (value) =>
    usual.put(value ?? treeOf(null)),
  );
  const schema = schemaOf(spot.tree);
  return [required, h(Value, { key: type, spot: shown, label: "Default", schema, constant: true })];
}

/** @param {Spot} spot */
function question(spot, noun, index) {
  const type = typeOf(spot);
  return declaration(
    spot,
    noun,
    index,
    Object.entries(TYPES),
    pair(textField(spot.at("title"), "Label"), textField(spot.at("description"), "Explanation")),
    type === "table" && columns(spot.at("items")),
    requiredOrDefault(spot, type),
  );
}

/** @param {Spot} spot @param {string} noun */
export const questions = (spot, noun) => [
  spot.keys.map((key, index) => question(spot.at(key), noun, index)),
  adder(`Add ${noun}`, () => spot.add(noun, treeOf({ type: "string" }))),
];
