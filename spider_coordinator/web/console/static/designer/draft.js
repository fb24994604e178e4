// The file that is being edited, and what it was before. The coordinator writes the text; the tree shows at once.
import { applied, fromWire, toWire } from "./tree.js";

/**
 * @typedef {import("./tree.js").Edit} Edit
 * @typedef {{source: string, format: string}} ProcessFile
 * @typedef {{base: Promise<ProcessFile>, edits: Edit[]}} Recipe An earlier file, and the edits that were made since.
 * @typedef {{tree: import("./tree.js").Tree, file: Promise<ProcessFile>, group?: string, recipe?: Recipe}} Step
 */

const [MOST_STEPS, MOST_EDITS_AGAIN] = [200, 100];

/**
 * The recent edits are made again, together with the new ones, so that what lay between leaves no trace in the text:
 * a box that is emptied and filled keeps its place and comments, and a half-typed value does not bring quotes.
 * @param {Step} step @param {Edit[]} edits @returns {Recipe}
 */
function recipeAfter({ file, recipe }, edits) {
  const isShort = recipe && (recipe.edits.length < MOST_EDITS_AGAIN || recipe.edits.at(-1).op === "remove");
  // A request may move or copy only a few items.
  const goesOn = isShort && ![...recipe.edits, ...edits].some(({ origin }) => origin);
  return goesOn ? { base: recipe.base, edits: [...recipe.edits, ...edits] } : { base: file, edits };
}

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
    const recipe = recipeAfter(before, edits);
    const file = Promise.all([recipe.base, before.file]).then(([base]) =>
      written(this.api, base, recipe.edits).then(
        (answer) => answer.file,
        (refusal) => {
          [this.past, this.present, this.future] = [past, before, []];
          this.onChange(refusal);
          throw refusal;
        },
      ),
    );
    file.catch(() => {}); // the edit that was refused has said so
    this.replace({ tree: edits.reduce(applied, before.tree), file, group, recipe });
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
