// The small parts that the drawer is made of. Each is bound to a place in the file.
import { notANumber, readNumber, showNumber } from "../numbers.js";
import { icon, tool } from "../diagram/icons.js";
import { bare } from "./nodes.js";
import { following } from "./references.js";
import { TextBox } from "./text_box.js";
import { at, entries, isTrue, items, text, unused } from "./tree.js";
import { h } from "../vendor/preact.module.js";

/** A place in the file, with the variables that an expression there can read. */
export class Spot {
  /** @param {import("./session.js").Session} session @param {import("./tree.js").Path} path @param {() => import("./names.js").Names} [variables] */
  constructor(session, path, variables) {
    this.session = session;
    this.path = path;
    this.variables = variables;
  }

  /** @param {import("./tree.js").Path} steps */
  at = (...steps) => new Spot(this.session, [...this.path, ...steps], this.variables);
  /** @param {() => import("./names.js").Names} [variables] */
  seeing = (variables) => new Spot(this.session, this.path, variables);
  /** @param {import("./tree.js").Tree | undefined} value */
  put = (value) => this.session.put(this.path, value);
  /** Adds an item to a list. */
  append = (value) => {
    const path = [...this.path, Array.isArray(this.tree) ? this.tree.length : 0];
    this.session.draft.edit([{ op: "insert", path, value, before: this.path.length === 1 ? "nodes" : undefined }]);
  };
  /** Adds an entry to a mapping, under a key that is free. */
  add = (key, value) => this.at(unused(key, entries(this.tree))).put(value);

  /** Removes it, with what refers to it. */
  remove() {
    const others = following(this.session.tree, this.path);
    if (others.length) this.session.draft.edit([{ op: "remove", path: this.path }, ...others]);
    else this.put(undefined);
  }

  /** Remembers the value for as long as the page is open, so that a choice that drops it can be taken back. */
  setAside(choice = "") {
    this.session.setAside.set(this.#keyFor(choice), this.tree);
  }

  recall(choice = "") {
    return this.session.setAside.get(this.#keyFor(choice));
  }

  /** Switches a setting on, as it last was or else as `fresh`; or off. @param {import("./tree.js").Tree} fresh */
  toggle(on, fresh) {
    if (!on) this.setAside();
    this.put(on ? (this.recall() ?? fresh) : undefined);
  }

  /** A node is known by its key, since its path changes when others come and go. */
  #keyFor(choice) {
    const { node } = this.session;
    return JSON.stringify([node?.key, this.path.slice(node?.path.length), choice]);
  }

  get tree() {
    return at(this.session.tree, ...this.path);
  }

  get text() {
    return text(this.tree);
  }

  get keys() {
    return [...entries(this.tree).keys()];
  }
}

/** A place that shows another value than the file has there, until something is put in it. */
export class StandIn extends Spot {
  #shown;

  /** @param {Spot} spot @param {import("./tree.js").Tree | undefined} shown */
  constructor(spot, shown, put = spot.put) {
    super(spot.session, spot.path, spot.variables);
    this.#shown = shown;
    this.put = put;
    if (shown !== undefined) return;
    this.append = (value) => put([value]);
    this.add = (key, value) => put(new Map([[key, value]]));
  }

  get tree() {
    return this.#shown;
  }
}

/** A label above a control. `about` goes behind a `?`; `help` always shows. */
export function field(label, control, { about = "", help = null, required = false, aside = null, error = "" } = {}) {
  const toggle = ({ currentTarget }) => {
    const words = currentTarget.closest(".field").querySelector(":scope > .about");
    currentTarget.ariaExpanded = String(!words.toggleAttribute("hidden"));
  };
  return h(
    "div",
    { class: `field ${error ? "invalid" : ""}` },
    h(
      "div",
      { class: "label" },
      label,
      required && h("span", { class: "muted" }, "required"),
      about &&
        h(
          "button",
          {
            type: "button",
            class: "ask",
            title: about,
            "aria-label": `About ${label}`,
            "aria-expanded": false,
            onClick: toggle,
          },
          "?",
        ),
      aside,
    ),
    about && h("p", { class: "about text", hidden: true }, about),
    control,
    error && h("p", { class: "error" }, error),
    help && h("p", { class: "help" }, help),
  );
}

/**
 * An empty box leaves the key out, unless it is `kept`. Text of one line loses the spaces around it.
 * @param {Spot} spot @param {string} label
 * @param {Partial<import("./text_box.js").Props> & {help?: string, kept?: boolean}} options
 */
export function textField(spot, label, { help = "", kept = false, ...box } = {}) {
  const onCommit = (typed) => spot.put(typed.trim() || kept ? (box.lines ? typed : typed.trim()) : undefined);
  return field(label, h(TextBox, { label, value: spot.text, onCommit, ...box }), { help });
}

/** Why the text is not a number, if it is neither that nor empty. @param {string} typed */
export function numberProblem(typed, whole = false) {
  const plain = readNumber(typed);
  if (plain === null) return typed.trim() ? notANumber() : "";
  return whole && !Number.isInteger(Number(plain)) ? "This is not a whole number." : "";
}

/** The number that `numberProblem` has let pass, or undefined for none. @param {string} typed */
export function numberIn(typed, whole = false) {
  const plain = readNumber(typed);
  return plain === null ? undefined : { plain: whole ? plain.replace(/\.0+$/, "") : plain };
}

/** What makes a TextBox one for a number. @param {Spot} spot */
export const numberBox = (spot, { whole = false, required = false } = {}) => ({
  value: showNumber(spot.text),
  problem: (typed) => (required && !typed.trim() ? "A number is needed here." : numberProblem(typed, whole)),
  onCommit: (typed) => spot.put(numberIn(typed, whole)),
});

/** The parts of a text, without spaces around them, empty ones or repeats. @param {string} typed */
export const partsOf = (typed, between) =>
  [...new Set(typed.split(between).map((each) => each.trim()))].filter(Boolean);

/**
 * A list of words, typed with commas between. With `variables`, an expression may stand for it.
 * @param {Spot} spot @param {string} label
 * @param {Partial<import("./text_box.js").Props> & {help?: string}} options
 */
export function wordsField(spot, label, { help = "", ...box }) {
  const onCommit = (typed) => {
    const words = partsOf(typed, /[,;]/);
    spot.put(box.variables && typed.includes("${") ? typed.trim() : words.length ? words : undefined);
  };
  const value =
    spot.text ||
    items(spot.tree)
      .map((each) => text(each))
      .join(", ");
  return field(label, h(TextBox, { label, value, onCommit, ...box }), { help });
}

/** An empty box leaves the key out, unless it is `kept`. @param {Spot} spot */
export function conditionField(spot, label, { help = "", kept = false, placeholder = "Always", put = spot.put } = {}) {
  const onCommit = (typed) => put(typed.trim() ? `\${${bare(typed).trim()}}` : kept ? "" : undefined);
  const box = { label, value: bare(spot.text), onCommit, expression: true, variables: spot.variables, placeholder };
  return field(label, h(TextBox, box), { help });
}

/** A value that is none of the choices is shown too. @param {string[][]} choices Each a value and its words. */
export function select(label, value, choices, onChange, more = {}) {
  const all = choices.some(([each]) => each === value) ? choices : [...choices, [value, value]];
  const options = all.map(([each, words]) => h("option", { value: each }, words));
  return h(
    "select",
    { "aria-label": label, value, onChange: (event) => onChange(event.currentTarget.value), ...more },
    options,
  );
}

/** The empty choice leaves the key out. @param {Spot} spot */
export const choiceField = (spot, label, choices, help = "") =>
  field(
    label,
    select(label, spot.text, choices, (value) => spot.put(value || undefined)),
    { help },
  );

export const tick = (label, checked, onChange) =>
  h(
    "label",
    { class: "tick" },
    h("input", { type: "checkbox", checked, onChange: (event) => onChange(event.currentTarget.checked) }),
    label,
  );

/** @param {Spot} spot */
export const flag = (spot, label) =>
  tick(label, isTrue(spot.tree), (on) => spot.put(on ? { plain: "true" } : undefined));

/** The key of an entry. @param {Spot} spot */
export function keyBox(spot, label) {
  const [value, siblings] = [String(spot.path.at(-1)), entries(at(spot.session.tree, ...spot.path.slice(0, -1)))];
  const isTaken = (key) => key !== value && siblings.has(key);
  return h(TextBox, {
    label,
    value,
    atEnd: true,
    isName: true,
    problem: (key) => (isTaken(key.trim()) ? `There already is a '${key.trim()}'.` : ""),
    onCommit: (key) => spot.session.rename(spot.path, key.trim()),
  });
}

/** A button that adds something above itself, and puts the caret there. */
export function adder(label, add) {
  const onClick = async ({ currentTarget }) => {
    const body = currentTarget.closest(".body");
    const boxes = () => [...body.querySelectorAll(".text-box > :is(input, textarea)")];
    const earlier = new Set(boxes());
    add();
    await Promise.resolve(); // by then the drawer is drawn
    const fresh = boxes().find((box) => !earlier.has(box));
    fresh?.focus();
    fresh?.select();
  };
  return h("button", { type: "button", class: "small adder", onClick }, icon("plus"), label);
}

/** @param {Spot} spot */
export const remover = (spot, what) => tool("remove", `Remove ${what}`, () => spot.remove());

/** One of several things of a kind, in a box of its own. */
export const entry = (label, head, ...body) =>
  h("div", { class: "entry", role: "group", "aria-label": label }, h("div", { class: "line" }, ...head), ...body);
export const pair = (...fields) => h("div", { class: "pair" }, ...fields);
export const heading = (words) => h("h3", null, words);
export const note = (words) => h("p", { class: "muted" }, words);
