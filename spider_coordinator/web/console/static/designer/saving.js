// Saves and checks the draft after each change, and takes in what others have saved.
import { Refusal } from "./api.js";
import { merge, read } from "./draft.js";

/**
 * @typedef {import("./draft.js").ProcessFile} ProcessFile
 * @typedef {import("./draft.js").Conflict} Conflict
 * @typedef {{severity: string, line: number, node_id: string | null, node: string | null, message: string}} Problem
 * @typedef {{revision: number, saved_by: string | null, saved_at: string | null, cause: string, restored_from: number | null}} State
 * @typedef {{file: ProcessFile, revision: number, state?: State}} Stored
 * @typedef {{before: Stored, theirs: Stored, from: import("./draft.js").Step, newIds: Record<string, string>}} Arrival
 */

/** By default the present state. @param {import("./api.js").Api} api @returns {Promise<Stored>} */
export async function fetchDraft(api, name, revision = 0) {
  const { source, format, ...state } = await api.call(`processes/${name}/draft?revision=${revision || ""}`);
  return { file: { source, format }, revision: state.revision, state };
}

export class Saver {
  /** @type {Problem[] | null} */ problems = null;
  /** @type {Stored | null} What could not be merged. Nothing is saved until the user has chosen. */ theirs = null;
  /** @type {Conflict[]} */ conflicts = [];
  failure = "";
  busy = false;
  #keepsPrevious = false;
  #done = Promise.resolve();

  /**
   * @param {import("./draft.js").Draft} draft @param {Stored} stored What the draft started from.
   * @param {() => void} onChange @param {(arrival: Arrival) => void} onArrival
   */
  constructor(draft, name, stored, onChange, onArrival) {
    this.draft = draft;
    this.name = name;
    this.stored = stored;
    this.onChange = onChange;
    this.onArrival = onArrival;
    this.key = `unsaved ${draft.api.root}/${name}`;
  }

  get unsaved() {
    return this.busy || Boolean(this.theirs || this.failure);
  }

  /** What this tab had not saved when it was reloaded. @returns {{file: ProcessFile, base?: Stored} | null} */
  leftOver() {
    return JSON.parse(sessionStorage.getItem(this.key));
  }

  /** Resolves to whether the draft is saved. With `look`, it asks for others' changes even with nothing to save. */
  save(look = false) {
    const step = this.draft.present;
    return this.#inTurn(() => (look || step === this.draft.present ? this.#send(look) : undefined));
  }

  /** Whether somebody has saved since this tab last looked. It costs the coordinator one row. */
  async isBehind() {
    const { items } = await this.draft.api.call(`processes/${this.name}/draft/history?limit=1`);
    return items[0].revision > (this.theirs ?? this.stored).revision;
  }

  /** The next save replaces more than an edit does, so the history must never thin out the state before it. */
  keepPrevious() {
    this.#keepsPrevious = true;
  }

  /** Decides the conflicts with the draft as it is by now. Undo gives the other choice. @param {"mine" | "theirs"} winner */
  settle(winner) {
    const { draft } = this;
    return this.#inTurn(async () => {
      while (this.theirs) {
        const [step, theirs] = [draft.present, await fetchDraft(draft.api, this.name)];
        const files = { base: this.stored.file, mine: await step.file, theirs: theirs.file };
        const won = await merge(draft.api, files, winner);
        const lost = await merge(draft.api, files, winner === "mine" ? "theirs" : "mine");
        if (step !== draft.present) continue;
        [this.stored, this.theirs] = [theirs, null];
        this.keepPrevious();
        draft.takeIn(lost);
        draft.replace(won.step);
      }
    });
  }

  /** Undo takes it back. */
  restore(revision) {
    const { draft } = this;
    return this.#inTurn(async () => {
      await draft.api.call(`processes/${this.name}/draft/restore`, { revision });
      const stored = await fetchDraft(draft.api, this.name);
      const step = await read(draft.api, stored.file);
      this.stored = stored;
      draft.replace(step);
    });
  }

  /** One piece of work at a time, since each starts from what the one before it has stored. */
  async #inTurn(work) {
    this.busy = true;
    const outcome = this.#done.then(work);
    const done = outcome.catch(() => {});
    this.#done = done;
    try {
      await outcome;
    } finally {
      if (done === this.#done) this.busy = false;
      this.onChange();
    }
    return !(this.theirs || this.failure);
  }

  async #send(look) {
    try {
      let isDone = await this.#exchange(look);
      while (!isDone) isDone = await this.#exchange(false);
      if (!this.theirs) sessionStorage.removeItem(this.key);
      this.failure = "";
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.failure = error.message;
    }
  }

  /** Resolves to false if something was taken in, and so there may be more to save. */
  async #exchange(look) {
    const { api, present } = this.draft;
    const file = await present.file;
    const changed = file.source !== this.stored.file.source;
    if (changed) this.#remember(file);
    const saved = changed && !this.theirs && (await this.#store(file));
    if (!saved && (changed || look || this.theirs)) {
      const theirs = await fetchDraft(api, this.name);
      const isNews = theirs.revision !== this.stored.revision || theirs.file.source !== this.stored.file.source;
      if (isNews && (await this.#takeIn(theirs))) return false;
    }
    this.problems = (saved || (await api.call("process-checks", file))).problems;
    return true;
  }

  async #store(file) {
    const body = { ...file, revision: this.stored.revision, keep_previous: this.#keepsPrevious };
    try {
      const saved = await this.draft.api.call("process-drafts", body);
      this.stored = { file, revision: saved.draft_revision };
      if (body.keep_previous) this.#keepsPrevious = false;
      return saved;
    } catch (error) {
      if (error.status !== 409) throw error;
      return null;
    }
  }

  /** Resolves to false if there is a conflict. @param {Stored} theirs */
  async #takeIn(theirs) {
    const [{ draft }, before] = [this, this.stored];
    const from = draft.present;
    const mine = await from.file;
    // It is our own if the save arrived, and its answer did not.
    if ([mine.source, before.file.source].includes(theirs.file.source)) {
      [this.stored, this.theirs] = [theirs, null];
      return true;
    }
    const merged = await merge(draft.api, { base: before.file, mine, theirs: theirs.file });
    if (from !== draft.present) return this.#takeIn(theirs);
    this.conflicts = merged.conflicts;
    this.theirs = merged.conflicts.length ? theirs : null;
    if (this.theirs) return false;
    this.stored = theirs;
    draft.takeIn(merged);
    this.onArrival({ before, theirs, from, newIds: merged.newIds });
    return true;
  }

  #remember(file) {
    try {
      sessionStorage.setItem(this.key, JSON.stringify({ file, base: this.stored }));
    } catch {
      sessionStorage.removeItem(this.key); // it is full; the browser still asks before the page is left
    }
  }
}
