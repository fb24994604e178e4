// The notices below the toolbar.
import { say } from "../toasts.js";
import { author } from "./arrivals.js";
import { compare } from "./comparing.js";
import { button } from "./dialog.js";
import { exportFile } from "./files.js";
import { showHistory } from "./history.js";
import { icon, tool } from "../diagram/icons.js";
import { h } from "../vendor/preact.module.js";

/** @typedef {import("./session.js").Session} Session */

const MOST_CONFLICTS = 4;

/** @param {Session} session @param {"mine" | "theirs"} winner */
async function settle(session, winner) {
  await session.saver.settle(winner);
  say(`The rest is merged. Undo brings back ${winner === "mine" ? "their" : "your"} side of the conflict.`);
}

/** @param {import("./draft.js").Conflict[]} conflicts */
function listed(conflicts) {
  const line = ({ node, message }) => h("li", null, h("strong", null, node ?? "The process"), " ", message);
  const more = conflicts.length > MOST_CONFLICTS && h("li", null, "And more. Compare shows all that differs.");
  return h("ul", null, conflicts.slice(0, MOST_CONFLICTS).map(line), more);
}

/** @param {{session: Session}} props */
export function Notices({ session }) {
  const { saver, overtaken } = session;
  const notice = (words, details, ...actions) =>
    h(
      "div",
      { class: "notice warning", role: "alert" },
      icon("warning"),
      h("div", null, h("p", null, words), details),
      ...actions,
    );
  const action = (label, work) => button(label, () => session.attempt(work), "small");
  return [
    saver.theirs &&
      notice(
        `${author(saver.theirs)} has changed the same part of this draft. Your changes are still here, but are not saved.`,
        listed(saver.conflicts),
        action("Compare", () => compare(session)),
        action("Export mine", () => exportFile(session)),
        action("Take theirs", () => settle(session, "theirs")),
        action("Keep mine", () => settle(session, "mine")),
      ),
    overtaken &&
      notice(
        `${overtaken.words} The history has what you saw before.`,
        null,
        action("Show it", () => showHistory(session, overtaken.revision)),
        tool("close", "Dismiss", () => session.show({ overtaken: null })),
      ),
    saver.failure &&
      notice(
        `The draft is not saved. ${saver.failure}`,
        null,
        action("Export mine", () => exportFile(session)),
        action("Try again", () => saver.save()),
      ),
    session.signedOut &&
      notice(
        "You are signed out. Your changes are saved as soon as you are back.",
        null,
        h("a", { href: "/console/sign-in", target: "_blank" }, "Sign in"),
      ),
  ];
}
