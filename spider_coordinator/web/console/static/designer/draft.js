// The file that is being edited, and what it was before. The coordinator writes the text; the tree shows at once.
import { Refusal } from "./api.js";
import { applied, fromWire, toWire } from "./tree.js";

/**
 * @typedef {import("./tree.js").Edit} Edit
 * @typedef {{source: string, format: string}} ProcessFile
 * @typedef {{base: Promise<ProcessFile>, edits: Edit[]}} Recipe An earlier file, and the edits that were made since.
 * @typedef {{tree: import("./tree.js").Tree, file: Promise<ProcessFile>, group?: string, recipe?: Recipe}} Step
 * @typedef {{from: Step, to: Step, keys?: string[]}} Change The keys are those of the nodes that differ.
 * @typedef {{node: string | null, message: string}} Conflict
 * @typedef {{step: Step, conflicts: Conflict[], newIds: Record<string, string>}} Merged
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

/**
 * @param {import("./api.js").Api} api @param {{base: ProcessFile, mine: ProcessFile, theirs: ProcessFile}} files
 * @returns {Promise<Merged>}
 */
export async function merge(api, files, prefer = "mine") {
  const { source, format, conflicts, new_ids: newIds } = await api.call("process-merges", { ...files, prefer });
  return { step: await read(api, { source, format }), conflicts, newIds };
}

export class Draft {
  /** @type {Change[]} */ past = [];
  /** @type {Change[]} */ future = [];
  /** @type {string | undefined} */ #group;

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
    const last = this.past.at(-1);
    const joins = step.group && step.group === this.#group && last?.to === this.present;
    const earlier = joins ? this.past.slice(0, -1) : this.past.slice(1 - MOST_STEPS);
    this.past = [...earlier, { from: joins ? last.from : this.present, to: step }];
    [this.present, this.future, this.#group] = [step, [], step.group];
    this.onChange();
  }

  endGroup() {
    this.#group = undefined;
  }

  /** Somebody else's change is no step of this user's, so Undo leaves it alone. @param {Merged} merged */
  takeIn({ step, newIds }) {
    // In the earlier steps those ids would be taken for the other person's nodes.
    if (Object.keys(newIds).length) [this.past, this.future] = [[], []];
    this.present = step;
    this.onChange();
  }

  undo() {
    return this.#reverse("past", "future");
  }

  redo() {
    return this.#reverse("future", "past");
  }

  /** @param {"past" | "future"} source @param {"past" | "future"} target */
  async #reverse(source, target) {
    const [change, present] = [this[source].at(-1), this.present];
    if (!change) return;
    let [step, refusal] = [change.from, undefined];
    if (change.to !== present) {
      try {
        step = await this.#withoutChange(change, present);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        refusal = error;
      }
      if (present !== this.present) return this.#reverse(source, target);
    }
    this[source] = this[source].slice(0, -1);
    if (!refusal) [this[target], this.present] = [[...this[target], { from: present, to: step }], step];
    this.endGroup();
    this.onChange(refusal);
  }

  /** @param {Change} change @param {Step} present */
  async #withoutChange({ from, to }, present) {
    const merged = await merge(this.api, { base: await to.file, mine: await from.file, theirs: await present.file });
    if (!merged.conflicts.length) return merged.step;
    throw new Refusal(409, "Somebody else has changed the same part since. The history has the earlier states.");
  }
}
