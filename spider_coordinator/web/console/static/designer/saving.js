// Saves and checks the draft after each change, and notices when somebody else has saved first.
import { Refusal } from "./api.js";

/**
 * @typedef {import("./draft.js").ProcessFile} ProcessFile
 * @typedef {{severity: string, line: number, node_id: string | null, node: string | null, message: string}} Problem
 * @typedef {{file: ProcessFile, revision: number, version?: number | null}} Stored
 */

/** @param {import("./api.js").Api} api @returns {Promise<Stored>} */
export async function fetchDraft(api, name) {
  // The revision comes first: if it is older than the file, the next save is refused, rather than taken.
  const { draft_revision: revision, version } = await api.call(`processes/${name}`);
  return { revision, version, file: await api.call(`processes/${name}/export?draft=true`) };
}

export class Saver {
  /** @type {Problem[] | null} */ problems = null;
  /** @type {Stored | null} What somebody else has saved. Nothing is saved until the user has chosen. */ theirs = null;
  failure = "";
  busy = false;
  #done = Promise.resolve();

  /** @param {import("./draft.js").Draft} draft @param {Stored} stored What the draft started from. */
  constructor(draft, name, stored, onChange) {
    this.draft = draft;
    this.name = name;
    this.stored = stored;
    this.onChange = onChange;
    this.key = `unsaved ${draft.api.root}/${name}`;
  }

  get unsaved() {
    return this.busy || Boolean(this.theirs || this.failure);
  }

  /** What this tab had not saved when it was reloaded. @returns {Stored | null} */
  leftOver() {
    return JSON.parse(sessionStorage.getItem(this.key));
  }

  /** Resolves to whether the draft is saved. With `anyway`, an unchanged file is sent too, to learn of a conflict. */
  async save(anyway = false) {
    const step = this.draft.present;
    this.busy = true;
    const done = this.#done.then(() => (anyway || step === this.draft.present ? this.#send(anyway) : undefined));
    this.#done = done;
    await done;
    if (done === this.#done) this.busy = false;
    this.onChange();
    return !(this.theirs || this.failure);
  }

  /** Go on from their revision, whichever file is then saved over it. */
  acknowledge() {
    [this.stored, this.theirs] = [this.theirs, null];
  }

  async #send(anyway) {
    const { api } = this.draft;
    try {
      const file = await this.draft.present.file;
      const changed = file.source !== this.stored.file.source;
      if (changed) this.#keep({ file, revision: this.stored.revision });
      const saved = !this.theirs && (changed || anyway) && (await this.#store(file));
      this.problems = (saved || (await api.call("process-checks", file))).problems;
      if (!this.theirs) sessionStorage.removeItem(this.key);
      this.failure = "";
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.failure = error.message;
    }
  }

  async #store(file) {
    try {
      const saved = await this.draft.api.call("process-drafts", { ...file, revision: this.stored.revision });
      this.stored = { file, revision: saved.draft_revision };
      return saved;
    } catch (error) {
      if (error.status !== 409) throw error;
      const theirs = await fetchDraft(this.draft.api, this.name);
      // It is our own if the save arrived, and its answer did not.
      if (theirs.file.source === file.source) this.stored = theirs;
      else this.theirs = theirs;
      return null;
    }
  }

  #keep(stored) {
    try {
      sessionStorage.setItem(this.key, JSON.stringify(stored));
    } catch {
      sessionStorage.removeItem(this.key); // it is full; the browser still asks before the page is left
    }
  }
}
