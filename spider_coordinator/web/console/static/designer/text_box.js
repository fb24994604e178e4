// A box to type in. It hands over what was typed after a pause, and completes the names of variables and functions.
import { functionsFor } from "./functions.js";
import { Component, createRef, h } from "./vendor/preact.module.js";

const [PAUSE_MS, MOST_OFFERS] = [400, 8];

/**
 * @typedef {object} Props
 * @property {string} value
 * @property {(typed: string) => void} onCommit
 * @property {string} label
 * @property {() => Map<string, string>} [variables] With these, it completes after `${`.
 * @property {boolean} [expression] All of it is an expression, so it completes anywhere.
 * @property {boolean} [atEnd] It hands over only when it is left, or on Enter.
 * @property {boolean} [isName] It holds a name, not a value.
 * @property {boolean} [lines]
 * @property {string} [placeholder]
 * @property {string} [type]
 */

/** @extends {Component<Props, any>} */
export class TextBox extends Component {
  state = { offers: [], chosen: -1 };
  #box = createRef();
  #list = `offers-${Math.random().toString(36).slice(2)}`;
  /** @type {string | null} What is in the box while the user is at it. */ #typed = null;
  #timer = 0;

  componentWillUnmount() {
    clearTimeout(this.#timer);
    this.#typed = null;
  }

  #commit = () => {
    clearTimeout(this.#timer);
    if (this.#typed !== null && this.#typed !== this.props.value) this.props.onCommit(this.#typed);
  };

  #leave = () => {
    this.#commit();
    this.#typed = null;
    this.setState({ offers: [] });
  };

  /** The beginning of a name that stands before the caret, if one could. */
  #begun() {
    const ahead = this.#box.current.value.slice(0, this.#box.current.selectionStart);
    const code = this.props.expression ? ahead : /(?<!\$)\$\{([^}]*)$/.exec(ahead)?.[1];
    const outsideQuotes = code?.replace(/'[^']*'|"[^"]*"/g, "0");
    return code === undefined || /['"]/.test(outsideQuotes)
      ? undefined
      : /(?<![\p{L}\p{N}_.])[\p{L}\p{N}_]*$/u.exec(code)?.[0];
  }

  #offer = () => {
    const begun = this.props.variables && this.#begun();
    const fits = (/** @type {string[]} */ [name]) => name !== begun && name.toLowerCase().includes(begun.toLowerCase());
    const offers = begun === undefined ? [] : [...[...this.props.variables()].filter(fits), ...functionsFor(begun)];
    this.setState({ offers: offers.slice(0, MOST_OFFERS), chosen: -1 });
  };

  #input = () => {
    this.#typed = this.#box.current.value;
    clearTimeout(this.#timer);
    if (!this.props.atEnd) this.#timer = setTimeout(this.#commit, PAUSE_MS);
    this.#offer();
  };

  #complete(name) {
    const box = this.#box.current;
    const [start, rest] = [box.selectionStart - (this.#begun() ?? "").length, box.value.slice(box.selectionStart)];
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
    else if (event.key === "Enter" && offers[chosen]) this.#complete(offers[chosen][0]);
    else if (event.key === "Enter" && !this.props.lines) this.#leave();
    else if (event.key === "Escape" && offers.length) this.setState({ offers: [] });
    else return;
    event.preventDefault();
  };

  render() {
    const { value, label, lines, placeholder, type, expression, variables } = this.props;
    const { offers, chosen } = this.state;
    const option = ([name, origin], index) => {
      const onMouseDown = (event) => {
        event.preventDefault();
        this.#complete(name);
      };
      return h(
        "li",
        { id: `${this.#list}-${index}`, role: "option", "aria-selected": index === chosen, onMouseDown },
        h("code", null, name),
        h("small", null, origin),
      );
    };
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
      value: this.#typed ?? value,
      "aria-label": label,
      placeholder,
      type,
      spellcheck: false,
      autocomplete: "off",
      rows: 1,
    };
    return h(
      "div",
      { class: `text-box ${expression ? "expression" : ""} ${this.props.isName ? "name" : ""}` },
      h(lines ? "textarea" : "input", { ...box, ...events, ...completing }),
      offers.length > 0 && h("ul", { id: this.#list, role: "listbox", "aria-label": "Names" }, offers.map(option)),
    );
  }
}
