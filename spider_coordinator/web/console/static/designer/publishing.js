// Running and publishing the draft.
import { say } from "../toasts.js";
import { field, note, select } from "./controls.js";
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
    htmx.ajax(
      "get",
      `${session.draftPlace}/processes/${session.name}/start?draft=true&revision=${revision}`,
      "#drawer",
    );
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

/** Demands can be changed outside the draft, and publishing must not undo that unseen. @param {Session} session */
function changedDemands(session, demands, whose, again) {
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
  const words = `${whose} are now: ${present}. Publishing makes them: ${drafted}.`;
  return h(
    "div",
    { class: "notice warning" },
    h("div", null, words, button("Keep the present demands", keep, "small adder")),
  );
}

/** One notice for each set of demands that the reached environments have. @param {Session} session */
function demandNotices(session, process, reached, again) {
  if (!process.version) return changedDemands(session, process.demands, "The definition's demands", again);
  const inForce = process.environments.filter(({ environment }) => reached.includes(environment));
  const alike = new Map(inForce.map(({ demands }) => [shownDemands(treeOf(demands)), demands]));
  return [...alike].map(([words, demands]) => {
    const names = inForce
      .filter((each) => shownDemands(treeOf(each.demands)) === words)
      .map((each) => each.environment);
    return changedDemands(session, demands, `The demands in ${names.join(", ")}`, again);
  });
}

/** What was passed over stays on the screen, since it takes a promotion. @param {Session} session */
function report(session, saved, target) {
  const { version, is_new_version: isNew, published_to: reached, passed_over: passedOver } = saved;
  const where = reached.length && (target || passedOver.length) ? ` to ${reached.join(", ")}` : "";
  const words =
    isNew || where
      ? `Published version ${version}${where}.`
      : `Nothing in the file has changed since version ${version}.`;
  if (!passedOver.length) return say(words);
  const buttons = [
    h("a", { class: "button primary", href: `${session.place}/processes/${session.name}/versions` }, "Open Versions"),
    button("Close", () => session.show({ dialog: null })),
  ];
  const sentences = [words, ...saved.changes].map((each) => h("p", null, each));
  session.show({ dialog: h(Dialog, { session, title: "Published", buttons }, sentences) });
}

/** @param {Session} session @param {string} target One environment; or none, for all that it can reach. */
export async function publish(session, target = "") {
  const revision = await readyRevision(session, "publish it");
  if (!revision) return;
  const process = await session.learnVersion();
  const open = session.environments.filter((each) => !session.passedOver.has(each));
  const choices = [
    ["", session.passedOver.size ? open.join(", ") || "No environment" : "All environments"],
    ...open.map((each) => [each, `Only ${each}`]),
  ];
  const close = () => session.show({ dialog: null });
  const words = note(
    "New runs there use it from then on, and its triggers and demands come into force. Runs that have started keep their version.",
  );
  const warnings = session.saver.problems.map(({ node, message }) =>
    h("p", { class: "notice warning" }, node ? `${node}: ${message}` : message),
  );
  const help = [...session.passedOver].map(([name, reason]) => `${name} is passed over, since ${reason}.`).join(" ");
  const show = (chosen) => {
    const confirm = async () => {
      close();
      const path = `processes/${session.name}/publish?revision=${revision}`;
      report(session, await session.api.call(path, chosen ? { environment: chosen } : {}), chosen);
      await session.learnVersion();
    };
    const buttons = [button("Publish", () => session.attempt(confirm), "primary"), button("Cancel", close)];
    session.show({
      dialog: h(
        Dialog,
        { session, title: `Publish version ${(session.version ?? 0) + 1}`, buttons },
        field("Publish to", select("Publish to", chosen, choices, show), { help }),
        words,
        demandNotices(session, process, chosen ? [chosen] : open, () => publish(session, chosen)),
        warnings,
      ),
    });
  };
  show(target);
}
