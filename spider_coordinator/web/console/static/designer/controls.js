// The small parts that the drawer is made of. Each is bound to a place in the file.
import { icon, tool } from "./icons.js";
import { TextBox } from "./text_box.js";
import { at, entries, isTrue, text, unused } from "./tree.js";
import { h } from "./vendor/preact.module.js";

/** A place in the file, with the variables that an expression there can read. */
export class Spot {
  /** @param {import("./session.js").Session} session @param {import("./tree.js").Path} path @param {() => Map<string, string>} [variables] */
  constructor(session, path, variables) {
    this.session = session;
    this.path = path;
    this.variables = variables;
  }

  /** @param {import("./tree.js").Path} steps */
  at = (...steps) => new Spot(this.session, [...this.path, ...steps], this.variables);
  /** @param {() => Map<string, string>} [variables] */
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

/** A label above a control. `about` goes behind a `?`; `help` always shows. */
export function field(label, control, { about = "", help = "", required = false, aside = null, error = "" } = {}) {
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
 * An empty box leaves the key out, unless it is `kept`. With `plain`, a number is written without quotes.
 * @param {Spot} spot @param {string} label
 * @param {Partial<import("./text_box.js").Props> & {plain?: boolean, help?: string, kept?: boolean}} options
 */
export function textField(spot, label, { plain = false, help = "", kept = false, ...box } = {}) {
  const onCommit = (typed) => spot.put(typed === "" && !kept ? undefined : plain ? { plain: typed.trim() } : typed);
  return field(label, h(TextBox, { label, value: spot.text, onCommit, ...box }), { help });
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
export const keyBox = (spot, label) =>
  h(TextBox, {
    label,
    value: String(spot.path.at(-1)),
    atEnd: true,
    isName: true,
    onCommit: (key) => spot.session.rename(spot.path, key.trim()),
  });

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
export const remover = (spot, what) => tool("remove", `Remove ${what}`, () => spot.put(undefined));

/** One of several things of a kind, in a box of its own. */
export const entry = (label, head, ...body) =>
  h("div", { class: "entry", role: "group", "aria-label": label }, h("div", { class: "line" }, ...head), ...body);
export const pair = (...fields) => h("div", { class: "pair" }, ...fields);
export const heading = (words) => h("h3", null, words);
export const note = (words) => h("p", { class: "muted" }, words);
