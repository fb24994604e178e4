// A box to type in. It hands over what was typed after a pause, and completes variables, their keys, and functions.
import { say } from "../toasts.js";
import { functionsFor } from "./functions.js";
import { Component, createRef, h } from "../vendor/preact.module.js";

const [PAUSE_MS, MOST_OFFERS, MOST_KEYS] = [400, 8, 100];
// A year of two digits is taken for a date that is half typed.
const DATES = { min: "1000-01-01", max: "9999-12-31" };

/**
 * @typedef {object} Props
 * @property {string} value
 * @property {(typed: string) => void} onCommit
 * @property {string} label
 * @property {(typed: string) => string} [problem] Why that text cannot be handed over, if so. It then stays in the box.
 * @property {() => import("./names.js").Names} [variables] With these, it completes after `${`.
 * @property {boolean} [expression] All of it is an expression, so it completes anywhere.
 * @property {boolean} [atEnd] It hands over only when it is left, or on Enter.
 * @property {boolean} [isName] It holds a name, not a value.
 * @property {boolean} [lines] Enter starts a new line, as it does anyway in a value that has several.
 * @property {boolean} [code] It has letters of one width.
 * @property {string} [placeholder]
 * @property {"date"} [type]
 */

/** @extends {Component<Props, any>} */
export class TextBox extends Component {
  state = { offers: [], chosen: -1, refusal: "" };
  #box = createRef();
  #list = `offers-${Math.random().toString(36).slice(2)}`;
  /** @type {string | null} What is in the box while the user is at it. */ #typed = null;
  #timer = 0;
  /** Something has been typed since the box last handed over. */ #isPending = false;
  /** The next change of the value is the box's own doing. */ #hasHandedOver = false;
  /** @type {{before: string, keys: Promise<import("./names.js").Key[]>} | null} The last question about a dot. */
  #asked = null;

  componentWillUnmount() {
    // The click that left the box may also have closed it, before its refusal could be read.
    if (this.state.refusal) say(`${this.props.label} was not saved. ${this.state.refusal}`);
    if (this.state.refusal) this.#tell("refused", { box: this, refusal: "" });
    clearTimeout(this.#timer);
    this.#typed = null;
    this.#setPending(false);
  }

  componentDidUpdate({ value }, { refusal, chosen }) {
    if (chosen !== this.state.chosen)
      document.getElementById(`${this.#list}-${this.state.chosen}`)?.scrollIntoView({ block: "nearest" });
    if (refusal !== this.state.refusal) this.#tell("refused", { box: this, refusal: this.state.refusal });
    const isOwn = this.#hasHandedOver;
    this.#hasHandedOver = false;
    if (isOwn || this.#isPending || this.#typed === null || value === this.props.value) return;
    // The text gives way when the value changes by other means, such as Undo or somebody else's edit.
    if (this.state.refusal && document.activeElement === this.#box.current) return;
    this.#typed = null;
    this.setState({ refusal: "" });
  }

  #tell(name, detail) {
    this.#box.current?.dispatchEvent(new CustomEvent(name, { bubbles: true, detail }));
  }

  #setPending(detail) {
    if (detail !== this.#isPending) this.#tell("typing", detail);
    this.#isPending = detail;
  }

  get #hasLines() {
    return this.props.lines || this.props.value.includes("\n");
  }

  /** A box knows only one kind of line break, so the value's own kind is put back. */
  #read() {
    const typed = this.#box.current.value;
    if (this.props.value.includes("\r\n")) return typed.replaceAll("\n", "\r\n");
    return this.#hasLines || this.props.expression ? typed : typed.replaceAll("\n", " ");
  }

  /** Says whether the box and the value now agree. */
  #commit = () => {
    clearTimeout(this.#timer);
    const { value, problem, onCommit } = this.props;
    const changed = this.#typed !== null && this.#typed !== value;
    const refusal =
      this.#box.current?.validity.valid === false
        ? "The date needs a day, a month, and a year of four digits."
        : (changed && problem?.(this.#typed)) || "";
    this.#hasHandedOver = changed && !refusal;
    if (this.#hasHandedOver) onCommit(this.#typed);
    this.#setPending(false);
    this.setState({ refusal });
    return !refusal;
  };

  #leave = () => {
    if (this.#commit()) this.#typed = null;
    this.#asked = null;
    this.setState({ offers: [] });
  };

  /** The part of an expression that stands before the caret, unless the caret is in text. */
  #code() {
    const ahead = this.#box.current.value.slice(0, this.#box.current.selectionStart);
    const code = this.props.expression ? ahead : /(?<!\$)\$\{([^}]*)$/.exec(ahead)?.[1];
    const outsideQuotes = code?.replace(/'[^']*'|"[^"]*"/g, "0");
    return code === undefined || /['"]/.test(outsideQuotes) ? undefined : code;
  }

  /** The beginning of a name that stands before the caret, if one could. */
  #begun() {
    const code = this.#code();
    return code === undefined ? undefined : /(?<![\p{L}\p{N}_.])(run\.)?[\p{L}\p{N}_]*$/u.exec(code)?.[0];
  }

  /** The dot before the caret, with the beginning of its key and the code that leads up to it. */
  #dot() {
    const [, before, begun] = /^(.*[\p{L}\p{N}_\])])\.([\p{L}\p{N}_]*)$/su.exec(this.#code() ?? "") ?? [];
    const isOwn = before && !/(?<![\p{L}\p{N}_])\d+$/u.test(before);
    const isFact = this.#begun()?.startsWith("run.") && this.props.variables().has("run.id");
    return isOwn && !isFact ? { before, begun } : null;
  }

  /** The coordinator is asked once for each dot, and what is typed after it only sifts the answer. */
  async #offerKeys({ before, begun }) {
    const box = this.#box.current;
    if (this.#asked?.before !== before) {
      const rest = box.value.slice(box.selectionStart);
      const after = this.props.expression ? rest : rest.split("}")[0];
      this.#asked = { before, keys: this.props.variables().keysBetween(before, after) };
      this.setState({ offers: [] });
    }
    const [asked, typed] = [this.#asked, box.value];
    const keys = await asked.keys;
    if (asked !== this.#asked || typed !== this.#box.current?.value) return;
    const fitting = keys.filter(({ key }) => key.toLowerCase().includes(begun.toLowerCase()));
    const offers = keys.some(({ key }) => key === begun) ? [] : fitting.slice(0, MOST_KEYS);
    this.setState({ offers: offers.map(({ key, type, code }) => [key, type, code]), chosen: -1 });
  }

  /** The list covers the next field, so it opens only where a name is wanted, and never after a finished one. */
  #wantsName(begun) {
    const ahead = this.#box.current.value.slice(0, this.#box.current.selectionStart);
    if (!begun) return /(^|\$\{)\s*$/.test(ahead);
    return !/^(\d|(true|false|null)$)/i.test(begun) && !this.props.variables().has(begun);
  }

  #offer(asked = false) {
    const dot = this.props.variables && this.#dot();
    if (dot) return this.#offerKeys(dot);
    const begun = this.props.variables && this.#begun();
    // The run's facts are offered only once their name is begun, or they would crowd out the rest.
    const fits = (/** @type {string[]} */ [name]) =>
      name !== begun &&
      (name.startsWith("run.") ? begun && name.startsWith(begun) : name.toLowerCase().includes(begun.toLowerCase()));
    const wanted = begun !== undefined && (asked || this.#wantsName(begun));
    const offers = wanted ? [...[...this.props.variables()].filter(fits), ...functionsFor(begun)] : [];
    this.setState({ offers: offers.slice(0, MOST_OFFERS), chosen: -1 });
  }

  #input = () => {
    this.#typed = this.#read();
    this.#setPending(true);
    clearTimeout(this.#timer);
    if (!this.props.atEnd) this.#timer = setTimeout(this.#commit, PAUSE_MS);
    this.#offer();
  };

  /** A key comes with the code that takes the place of its dot too. @param {string[]} offer */
  #complete([offered, , forDot]) {
    const [box, name, dot] = [this.#box.current, forDot ?? offered, this.#dot()];
    if (forDot && !dot) return this.setState({ offers: [] }); // The caret has moved away.
    const replaced = forDot ? `.${dot.begun}` : (this.#begun() ?? "");
    const [start, rest] = [box.selectionStart - replaced.length, box.value.slice(box.selectionStart)];
    const closing = this.props.expression || /^[^$]*\}/.test(rest) ? "" : "}";
    const isCall = name.endsWith("(");
    // A call that is typed ahead of its argument is left open.
    const bracket = isCall && !/^[\p{L}\p{N}_'"]/u.test(rest) ? ")" : "";
    box.setRangeText(name + bracket + closing, start, box.selectionStart, "end");
    if (isCall) box.setSelectionRange(start + name.length, start + name.length);
    this.#input();
    this.setState({ offers: [] });
  }

  /** @param {KeyboardEvent} event */
  #key = (event) => {
    const { offers, chosen } = this.state;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && offers.length)
      this.setState({ chosen: (Math.max(chosen, -(step + 1) / 2) + step + offers.length) % offers.length });
    else if (event.key === "Enter" && offers[chosen]) this.#complete(offers[chosen]);
    else if (event.key === "Enter" && !this.#hasLines) this.#leave();
    else if (event.key === " " && event.ctrlKey) this.#offer(true);
    else if (event.key === "Escape" && offers.length) this.setState({ offers: [] });
    else return;
    event.preventDefault();
  };

  render() {
    const { value, label, placeholder, type, expression, code, isName, variables } = this.props;
    const { offers, chosen, refusal } = this.state;
    const option = (offer, index) => {
      const [name, origin] = offer;
      const onMouseDown = (event) => {
        event.preventDefault();
        this.#complete(offer);
      };
      return h(
        "li",
        { id: `${this.#list}-${index}`, role: "option", "aria-selected": index === chosen, onMouseDown },
        h("code", null, name),
        h("small", null, origin),
      );
    };
    // A press on its scroll bar must not take the focus from the box.
    const list = { id: this.#list, role: "listbox", "aria-label": "Names", onMouseDown: (e) => e.preventDefault() };
    const completing = variables && {
      "aria-autocomplete": "list",
      "aria-controls": offers.length ? this.#list : undefined,
      "aria-activedescendant": offers[chosen] && `${this.#list}-${chosen}`,
    };
    const onFocus = () => expression && !value && this.#offer();
    const events = { onInput: this.#input, onBlur: this.#leave, onKeyDown: this.#key, onFocus };
    /** @type {object} */
    const box = {
      ref: this.#box,
      value: (this.#typed ?? value).replaceAll("\r\n", "\n"),
      "aria-label": label,
      placeholder,
      type,
      spellcheck: false,
      autocomplete: "off",
      rows: 1,
      ...(type === "date" && DATES),
      ...(refusal && { "aria-invalid": true, "aria-describedby": `${this.#list}-refusal` }),
    };
    return h(
      "div",
      { class: `text-box ${expression ? "expression" : ""} ${code ? "code" : ""} ${isName ? "name" : ""}` },
      // A textarea wraps and grows, so that a long value can be read.
      h(type || isName ? "input" : "textarea", { ...box, ...events, ...completing }),
      refusal && h("p", { id: `${this.#list}-refusal`, class: "error", role: "alert" }, `Not saved. ${refusal}`),
      offers.length > 0 && h("ul", list, offers.map(option)),
    );
  }
}
