// Running and publishing the draft.
import { say } from "../toasts.js";
import { note } from "./controls.js";
import { button, Dialog } from "./dialog.js";
import { at, entries, isNull, text, treeOf } from "./tree.js";
import { h } from "./vendor/preact.module.js";

/** @typedef {import("./session.js").Session} Session */

/** Whether the draft is saved as the user sees it, and has no errors. If not, it says so. @param {Session} session */
async function ready(session, action) {
  const saved = await session.saver.save(true);
  const sound = saved && !session.saver.problems.some(({ severity }) => severity === "error");
  if (!sound) {
    say(
      saved
        ? `Mend the errors before you ${action}. Click one to go to it.`
        : `The draft must be saved before you ${action}.`,
    );
    session.show({ findingsOpen: true });
  }
  return sound;
}

/** @param {Session} session */
export async function run(session) {
  if (await ready(session, "run it"))
    htmx.ajax("get", `${session.place}/processes/${session.name}/start?draft=true`, "#drawer");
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
  const { demands, version } = await session.api.call(`processes/${session.name}`);
  const [present, drafted] = [treeOf(demands), at(session.tree, "demands")].map(shownDemands);
  session.version = version;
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
  if (!(await ready(session, "publish it"))) return;
  const demands = await changedDemands(session, () => publish(session));
  const close = () => session.show({ dialog: null });
  const confirm = async () => {
    close();
    if (!(await ready(session, "publish it"))) return;
    const { file } = session.saver.stored;
    const { version, draft_revision: revision } = await session.api.call("processes", file);
    say(
      version === session.version ? `Nothing has changed since version ${version}.` : `Published version ${version}.`,
    );
    session.saver.stored = { file, revision };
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
