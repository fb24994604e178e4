// Looks out for what others save, and tells the user what has come in.
import { say } from "../toasts.js";
import { differences } from "./differences.js";

/** @typedef {import("./session.js").Session} Session */

const [LOOK_MS, MOST_NAMED] = [3000, 3];
const REPLACED = {
  import: "has replaced this draft by importing a file",
  publish: "has replaced this draft by publishing a file",
  restore: "has restored an earlier state of this draft",
};

/** @param {import("./saving.js").Stored} stored */
export const author = ({ state }) => state?.saved_by ?? "Somebody else";

/** @param {Session} session */
export async function watch(session) {
  const { saver } = session;
  const look = async () => {
    // What is being typed goes into the draft first, so that a conflict with it is noticed.
    const isFree = () => !(document.hidden || saver.busy || session.isTyping);
    if (isFree() && (await saver.isBehind()) && isFree()) await saver.save(true);
  };
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, LOOK_MS));
    await session.attempt(look);
  }
}

/** @param {import("./differences.js").Difference[]} found */
function named(found) {
  const names = [...new Set(found.map(({ key, name }) => (key ? `'${name}'` : "the process's settings")))];
  const more = names.length > MOST_NAMED ? [`${names.length - MOST_NAMED} more`] : [];
  return new Intl.ListFormat("en").format([...names.slice(0, MOST_NAMED), ...more]);
}

/** Worked out once for each step, since there can be hundreds. @param {import("./draft.js").Change} change */
function editedKeys(change) {
  change.keys ??= differences(change.from.tree, change.to.tree).map(({ key }) => key);
  return change.keys;
}

/**
 * A change that may have undone this user's work gets a notice that stays. Any other gets a passing word.
 * @param {Session} session @param {import("./saving.js").Arrival} arrival
 */
export function announce(session, { before, theirs, from }) {
  if (theirs.revision === before.revision)
    return say("Something that this draft uses has a new name, which it now has too.");
  const found = differences(from.tree, session.tree);
  const mine = new Set(session.draft.past.flatMap(editedKeys));
  const overlap = found.filter(({ key }) => mine.has(key));
  const deed =
    REPLACED[theirs.state.cause] ?? (overlap.length && `has changed ${named(overlap)}, which you had edited`);
  if (!deed) return say(`${author(theirs)} has changed ${named(found) || "the file"}.`);
  session.show({ overtaken: { words: `${author(theirs)} ${deed}.`, revision: before.revision } });
}
