// The tab Outputs: the variable for each.
import { field, note, remover } from "./controls.js";
import { titleOf } from "./shapes.js";
import { TextBox } from "./text_box.js";
import { h } from "../vendor/preact.module.js";

/** @typedef {import("./controls.js").Spot} Spot */

/** Each with its schema. @param {Spot} spot @param {import("./nodes.js").Node} node @returns {[string, any][]} */
export function outputsOf(spot, { kind }) {
  if (kind === "activity")
    return Object.entries(spot.session.catalogue.find(spot.at(kind).text).activity?.outputs.properties ?? {});
  if (kind === "start_run") return [["id", { title: "Run", description: "The id of the run that was started" }]];
  if (kind === "send") return [["id", { title: "Message", description: "The id of the message that was sent" }]];
  if (kind === "message") return [["value", { description: "What the message carries" }]];
  if (kind === "call") {
    const names = spot.session.catalogue.published(spot.at(kind, "process").text)?.outputs ?? [];
    return names.map((name) => [name, { title: name }]);
  }
  if (kind === "subprocess") return spot.at(kind, "variables").keys.map((name) => [name, { title: name }]);
  if (kind !== "form") return [];
  const fields = spot.at(kind, "fields");
  const about = (name) => ({
    title: fields.at(name, "title").text || name,
    description: fields.at(name, "description").text,
  });
  return [
    ...fields.keys.map((name) => /** @type {[string, any]} */ ([name, about(name)])),
    ["submitted_by", { description: "The name of the user who filled it in" }],
  ];
}

/** @param {Spot} spot @param {import("./nodes.js").Node} node */
export function outputs(spot, node) {
  const [own, known] = [spot.at("outputs"), outputsOf(spot, node)];
  const variableOf = (name) => own.keys.find((variable) => own.at(variable).text === name);
  const row = ([name, schema]) => {
    const [label, variable] = [titleOf(name, schema), variableOf(name)];
    const onCommit = (typed) => {
      const wanted = typed.trim();
      if (variable && wanted) spot.session.rename(own.at(variable).path, wanted);
      else if (variable) own.at(variable).put(undefined);
      else if (wanted) own.at(wanted).put(name);
    };
    const problem = (typed) => {
      const [wanted, output] = [typed.trim(), own.at(typed.trim()).text];
      if (wanted === variable || !own.keys.includes(wanted)) return "";
      const title = titleOf(output, known.find(([each]) => each === output)?.[1]);
      return `This node already keeps '${title}' in ${wanted}. Choose another name.`;
    };
    const box = h(TextBox, {
      key: name,
      label,
      value: variable ?? "",
      onCommit,
      problem,
      atEnd: true,
      placeholder: "Not kept",
    });
    return field(label, box, { about: schema.description });
  };
  const shown = new Set(known.map(([name]) => variableOf(name)));
  const other = (variable) =>
    h(
      "div",
      { class: "line" },
      h("code", null, `${variable} ← ${own.at(variable).text}`),
      remover(own.at(variable), variable),
    );
  return [
    note("Name a variable for each result that later nodes need."),
    known.map(row),
    own.keys.filter((each) => !shown.has(each)).map(other),
  ];
}
