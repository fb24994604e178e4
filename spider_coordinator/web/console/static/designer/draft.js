// The file that is being edited, and what it was before. The coordinator writes the text; the tree shows at once.
import { applied, fromWire, toWire } from "./tree.js";

/**
 * @typedef {import("./tree.js").Edit} Edit
 * @typedef {{source: string, format: string}} ProcessFile
 * @typedef {{tree: import("./tree.js").Tree, file: Promise<ProcessFile>, group?: string}} Step
 */

const MOST_STEPS = 200;

/** @param {import("./api.js").Api} api @param {ProcessFile} file @param {Edit[]} edits */
async function written(api, file, edits) {
  const answer = await api.call("process-edits", {
    ...file,
    edits: edits.map((each) => ({ ...each, value: toWire(each.value) })),
  });
  return { file: { source: answer.source, format: file.format }, tree: answer.tree };
}

/** @param {import("./api.js").Api} api @param {ProcessFile} file @param {Edit[]} edits @returns {Promise<Step>} */
export async function read(api, file, edits = []) {
  const answer = await written(api, file, edits);
  return { tree: fromWire(answer.tree), file: Promise.resolve(answer.file) };
}

export class Draft {
  /** @type {Step[]} */ past = [];
  /** @type {Step[]} */ future = [];

  /** @param {import("./api.js").Api} api @param {Step} first @param {(refusal?: Error) => void} onChange */
  constructor(api, first, onChange) {
    this.api = api;
    this.present = first;
    this.onChange = onChange;
  }

  /** @param {Edit[]} edits @param {string} [group] Edits in a row with the same group are undone as one. */
  edit(edits, group) {
    if (!edits.length) return;
    const [before, past] = [this.present, this.past];
    const file = before.file.then((old) =>
      written(this.api, old, edits).then(
        (answer) => answer.file,
        (refusal) => {
          [this.past, this.present, this.future] = [past, before, []];
          this.onChange(refusal);
          throw refusal;
        },
      ),
    );
    file.catch(() => {}); // the edit that was refused has said so
    this.replace({ tree: edits.reduce(applied, before.tree), file, group });
  }

  /** @param {Step} step */
  replace(step) {
    if (!step.group || step.group !== this.present.group)
      this.past = [...this.past.slice(1 - MOST_STEPS), this.present];
    [this.present, this.future] = [step, []];
    this.onChange();
  }

  undo() {
    if (!this.past.length) return;
    this.future = [...this.future, this.present];
    [this.present, this.past] = [{ ...this.past.at(-1), group: undefined }, this.past.slice(0, -1)];
    this.onChange();
  }

  redo() {
    if (!this.future.length) return;
    this.past = [...this.past, this.present];
    [this.present, this.future] = [{ ...this.future.at(-1), group: undefined }, this.future.slice(0, -1)];
    this.onChange();
  }
}
