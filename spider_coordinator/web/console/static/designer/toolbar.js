// The bar above the canvas, and the notices below it.
import { say } from "../toasts.js";
import { compare } from "./comparing.js";
import { button } from "./dialog.js";
import { read } from "./draft.js";
import { PANELS } from "./drawer.js";
import { exportFile, importFile, showFile } from "./files.js";
import { icon, tool } from "./icons.js";
import { publish, run } from "./publishing.js";
import { text } from "./tree.js";
import { h } from "./vendor/preact.module.js";

/** @typedef {import("./session.js").Session} Session */

/** @param {{session: Session}} props */
export function Toolbar({ session }) {
  const { draft, saver } = session;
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
  const state = saver.theirs || saver.failure ? "Not saved" : saver.busy ? "Saving…" : "Saved";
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
        h("span", { id: "saving" }, state),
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
        item("Compare versions", compare),
        item("Import", importFile),
        item("Export", exportFile),
      ),
    ),
    h("button", { type: "button", onClick: act(run) }, icon("start_run"), "Run draft"),
    button("Publish", act(publish), "primary"),
  );
}

/** Whichever draft loses is one step back, so that Undo brings it back. @param {Session} session */
async function settle(session, keepMine) {
  const { draft, saver } = session;
  const [theirs, mine] = [await read(session.api, saver.theirs.file), draft.present];
  if (!saver.theirs) return;
  saver.acknowledge();
  draft.replace(theirs);
  if (keepMine) draft.replace({ ...mine, group: undefined });
  say(`Undo brings back ${keepMine ? "their" : "your"} draft.`);
}

/** @param {{session: Session}} props */
export function Notices({ session }) {
  const { theirs, failure } = session.saver;
  const notice = (words, ...actions) =>
    h("div", { class: "notice warning", role: "alert" }, icon("warning"), h("p", null, words), ...actions);
  const action = (label, work) => button(label, () => session.attempt(work), "small");
  return [
    theirs &&
      notice(
        "Somebody else has changed this draft. Your changes are still here, but are not saved.",
        action("Compare", () => compare(session)),
        action("Export mine", () => exportFile(session)),
        action("Take theirs", () => settle(session, false)),
        action("Keep mine", () => settle(session, true)),
      ),
    failure &&
      notice(
        `The draft is not saved. ${failure}`,
        action("Export mine", () => exportFile(session)),
        action("Try again", () => session.saver.save()),
      ),
    session.signedOut &&
      notice(
        "You are signed out. Your changes are saved as soon as you are back.",
        h("a", { href: "/console/sign-in", target: "_blank" }, "Sign in"),
      ),
  ];
}
