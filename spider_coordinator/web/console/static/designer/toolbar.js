// The bar above the canvas.
import { compare } from "./comparing.js";
import { button } from "./dialog.js";
import { PANELS } from "./drawer.js";
import { exportFile, importFile, showFile } from "./files.js";
import { showHistory } from "./history.js";
import { icon, tool } from "../diagram/icons.js";
import { publish, run } from "./publishing.js";
import { text } from "./tree.js";
import { h } from "../vendor/preact.module.js";

/** @typedef {import("./session.js").Session} Session */

/** @param {Session} session */
function savingState({ saver, isTyping, refusedBoxes }) {
  if (saver.theirs || saver.failure) return "Not saved";
  if (saver.busy) return "Saving…";
  if (isTyping) return "Editing…";
  return refusedBoxes.size ? "Not all saved" : "Saved";
}

/** @param {{session: Session}} props */
export function Toolbar({ session }) {
  const { draft } = session;
  const act = (action) => () => session.attempt(() => action(session));
  const item = (label, action) =>
    button(label, ({ currentTarget }) => {
      currentTarget.closest("details").open = false;
      act(action)();
    });
  const opener = (panel) =>
    h(
      "button",
      {
        type: "button",
        class: "quiet",
        "aria-pressed": session.panel === panel,
        onClick: () => session.show({ selected: null, panel }),
      },
      panel,
    );
  return h(
    "div",
    { class: "toolbar" },
    tool("list", "Activities list", () => session.showList(!session.listOpen), { "aria-pressed": session.listOpen }),
    h(
      "div",
      { class: "words" },
      h(
        "h1",
        null,
        h("a", { href: `${session.place}/processes/${session.name}` }, text(session.tree, "title") || session.name),
      ),
      h(
        "small",
        null,
        h("span", { id: "saving" }, savingState(session)),
        session.version ? ` · Draft after version ${session.version}` : " · Draft",
      ),
    ),
    tool("undo", "Undo", () => draft.undo(), { disabled: !draft.past.length }),
    tool("redo", "Redo", () => draft.redo(), { disabled: !draft.future.length }),
    h("div", { class: "panels" }, Object.keys(PANELS).map(opener)),
    h(
      "details",
      { class: "dropdown to-left" },
      h("summary", null, "File", icon("down")),
      h(
        "div",
        null,
        item("View the file", showFile),
        item("History", showHistory),
        item("Compare versions", compare),
        item("Import", importFile),
        item("Export", exportFile),
      ),
    ),
    h("button", { type: "button", onClick: act(run) }, icon("start_run"), "Run draft"),
    button("Publish", act(publish), "primary"),
  );
}
