// Moves a node or trigger to another major, after showing what that keeps and drops.
import { field, heading, note, select } from "./controls.js";
import { button, Dialog } from "./dialog.js";
import { read } from "./draft.js";
import { h } from "../vendor/preact.module.js";

/** @typedef {import("./controls.js").Spot} Spot */

function consequences(move) {
  const outputs = (byVariable) => Object.entries(byVariable).map(([variable, output]) => `${output} → ${variable}`);
  const names = (list, tone) =>
    list.length
      ? list.map((name) => [h("span", { class: `badge ${tone}` }, name), " "])
      : h("span", { class: "muted" }, "None");
  const rows = [
    ["Inputs kept", move.kept_inputs, "good"],
    ["Inputs dropped", move.dropped_inputs, "bad"],
    ["Inputs now required", move.missing_inputs, "warning"],
    ["Outputs kept", outputs(move.kept_outputs), "good"],
    ["Outputs dropped", outputs(move.dropped_outputs), "bad"],
  ];
  return [
    heading(move.node),
    h(
      "table",
      null,
      h(
        "tbody",
        null,
        rows.map(([term, list, tone]) =>
          h("tr", null, h("th", { scope: "row" }, term), h("td", null, names(list, tone))),
        ),
      ),
    ),
    move.changes.map(note),
  ];
}

/** @param {Spot} spot */
async function propose(spot, module, to) {
  const { session } = spot;
  const file = await session.draft.present.file;
  const { moves, stays, source } = await session.api.call("process-upgrades", {
    ...file,
    module,
    to,
    nodes: [spot.at("id").text],
  });
  const moved = await read(session.api, { source, format: file.format });
  if (file !== (await session.draft.present.file)) return propose(spot, module, to);
  const close = () => session.show({ dialog: null });
  const apply = () => {
    session.draft.replace(moved);
    close();
  };
  const buttons = [moves.length > 0 && button("Change version", apply, "primary"), button("Cancel", close)];
  const refusals = stays.map(({ reason }) => h("p", { class: "notice bad" }, reason));
  session.show({
    dialog: h(Dialog, { session, title: `Change to version ${to}.*`, buttons }, moves.map(consequences), refusals),
  });
}

/** @param {Spot} spot @param {ReturnType<import("./catalogue.js").Catalogue["find"]>} found */
export function versionField(spot, { name, activityName, version, majors, shownVersion }) {
  const choices = new Map([...majors.map(({ major }) => [String(major), `${major}.*`]), [version, shownVersion]]);
  const change = (to) => {
    spot.session.draw(); // the box shows the old version until the move is agreed to
    spot.session.attempt(() => propose(spot, name, to));
  };
  const hasIt = ({ description }) =>
    [description.activities, description.triggers].some((all) => Object.hasOwn(all, activityName));
  const highest = majors.findLast(hasIt)?.major;
  const help = highest > Number.parseInt(version, 10) ? `Version ${highest}.* is available.` : "";
  return field("Version", select("Version", version, [...choices], change), { help });
}
