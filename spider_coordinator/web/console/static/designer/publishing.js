// Running and publishing the draft.
import { say } from "../toasts.js";
import { note } from "./controls.js";
import { button, Dialog } from "./dialog.js";
import { at, entries, isNull, text, treeOf } from "./tree.js";
import { h } from "../vendor/preact.module.js";

/** @typedef {import("./session.js").Session} Session */

/** What keeps the draft on screen from being run or published, if anything. @param {Session} session */
async function obstacle(session, action) {
  const { draft, saver } = session;
  const seen = draft.present;
  if (!(await saver.save(true))) return `The draft must be saved before you ${action}.`;
  if (session.refusedBoxes.size) return `A box has text that is not saved. Mend it before you ${action}.`;
  if (seen !== draft.present) return `The draft has just been changed. Look at it before you ${action}.`;
  if (!session.outline.nodes.size) return `The process has no nodes. Add one before you ${action}.`;
  if (!saver.problems.some(({ severity }) => severity === "error")) return "";
  session.show({ findingsOpen: true });
  return `Mend the errors before you ${action}. Click one to go to it.`;
}

/** Resolves to the revision that is on screen; or says why not, and resolves to null. @param {Session} session */
async function readyRevision(session, action) {
  const words = await obstacle(session, action);
  if (words) say(words);
  return words ? null : session.saver.stored.revision;
}

/** @param {Session} session */
export async function run(session) {
  const revision = await readyRevision(session, "run it");
  if (revision)
    htmx.ajax("get", `${session.place}/processes/${session.name}/start?draft=true&revision=${revision}`, "#drawer");
}

/** In words, and the same however they were typed. */
function shownDemands(demands) {
  const value = (tree) => (Array.isArray(tree) ? tree.map((each) => text(each)).join(", ") : text(tree));
  const tests = (tree) =>
    [...tree]
      .map(([test, part]) => `${test.replace("_", " ")} ${value(part)}`)
      .sort()
      .join(" and ");
  const wanted = (tree) => (tree instanceof Map ? ` (${tests(tree)})` : isNull(tree) ? "" : ` = ${text(tree)}`);
  return (
    [...entries(demands)]
      .map(([key, tree]) => key.trim().toLowerCase() + wanted(tree))
      .sort()
      .join("; ") || "none"
  );
}

/** The definition's demands can be changed outside the draft, and publishing must not undo that unseen. @param {Session} session */
async function changedDemands(session, again) {
  const { demands } = await session.learnVersion();
  const [present, drafted] = [treeOf(demands), at(session.tree, "demands")].map(shownDemands);
  if (present === drafted) return null;
  const keep = () => {
    // Those that the draft has already stay as they are spelt there.
    const shown = (demand) => shownDemands(new Map([demand]));
    const typed = new Map([...entries(at(session.tree, "demands"))].map((each) => [shown(each), each]));
    const kept = new Map([...entries(treeOf(demands))].map((each) => typed.get(shown(each)) ?? each));
    session.put(["demands"], kept.size ? kept : undefined);
    session.attempt(again);
  };
  const words = `The definition's demands are now: ${present}. Publishing makes them: ${drafted}.`;
  return h(
    "div",
    { class: "notice warning" },
    h("div", null, words, button("Keep the present demands", keep, "small adder")),
  );
}

/** @param {Session} session */
export async function publish(session) {
  const revision = await readyRevision(session, "publish it");
  if (!revision) return;
  const demands = await changedDemands(session, () => publish(session));
  const close = () => session.show({ dialog: null });
  const confirm = async () => {
    close();
    const path = `processes/${session.name}/publish?revision=${revision}`;
    const { version, is_new_version: isNew } = await session.api.call(path, {});
    say(isNew ? `Published version ${version}.` : `Nothing has changed since version ${version}.`);
    session.show({ version });
  };
  const buttons = [button("Publish", () => session.attempt(confirm), "primary"), button("Cancel", close)];
  const words = note(
    "New runs use it from then on, and its triggers and demands come into force. Runs that have started keep their version.",
  );
  const warnings = session.saver.problems.map(({ node, message }) =>
    h("p", { class: "notice warning" }, node ? `${node}: ${message}` : message),
  );
  session.show({
    dialog: h(
      Dialog,
      { session, title: `Publish version ${(session.version ?? 0) + 1}`, buttons },
      words,
      demands,
      warnings,
    ),
  });
}
