// The control for a value: one that fits its schema, or an expression.
import { adder, field, keyBox, remover, select } from "./controls.js";
import { bare } from "./nodes.js";
import { MODES, modesFor, modesOf, titleOf } from "./shapes.js";
import { TextBox } from "./text_box.js";
import { isNull, isTrue, items, text, treeOf } from "./tree.js";
import { Component, h } from "./vendor/preact.module.js";

/**
 * @typedef {import("./controls.js").Spot} Spot
 * @typedef {object} Props
 * @property {Spot} spot
 * @property {string} label
 * @property {any} [schema]
 * @property {any} [root] The schema that has the definitions.
 * @property {string} [start] The mode for an empty value, if not the first.
 * @property {boolean} [required]
 * @property {boolean} [kept] It is an item or entry that stays when it is emptied.
 * @property {boolean} [constant] It cannot be an expression.
 * @property {import("preact").ComponentChild} [head] Stands in the place of the label.
 * @property {import("preact").ComponentChild} [tail]
 */

const EMPTY = { array: [], object: new Map(), null: { plain: "null" } };

/** A control for each property of an object's schema, and for each key that it does not know. @param {Spot} spot */
export function properties(spot, schema, root = schema, noun = "input") {
  const known = Object.entries(schema?.properties ?? {});
  const own = ([name, part]) =>
    h(Value, {
      key: name,
      spot: spot.at(name),
      label: titleOf(name, part),
      schema: part,
      root,
      required: schema.required?.includes(name),
    });
  const other = (name) =>
    h(Value, {
      key: name,
      spot: spot.at(name),
      label: name,
      kept: true,
      tail: remover(spot.at(name), `${noun} ${name}`),
    });
  return [...known.map(own), ...spot.keys.filter((key) => !known.some(([name]) => name === key)).map(other)];
}

/** A mapping whose keys the user chooses. @param {Spot} spot */
export function mapping(spot, noun, { schema = {}, root = {}, constant = false, first = noun } = {}) {
  const row = (key, index) => {
    const part = spot.at(key);
    const [head, tail] = [keyBox(part, `Name of ${noun} ${index + 1}`), remover(part, key)];
    return h(Value, { key: index, spot: part, label: key, schema, root, constant, kept: true, head, tail });
  };
  return [spot.keys.map(row), adder(`Add ${noun}`, () => spot.add(first, ""))];
}

/** @extends {Component<Props, any>} */
export class Value extends Component {
  /** The mode that the user has picked, for as long as the value does not say otherwise. */
  state = { picked: this.props.start ?? "" };

  #put(value) {
    const { spot, kept } = this.props;
    spot.put(value === undefined && kept ? "" : value);
  }

  #pick(picked) {
    const { spot } = this.props;
    const scalar = !isNull(spot.tree) && spot.text;
    this.setState({ picked });
    if (picked in EMPTY) this.#put(EMPTY[picked]);
    else if (picked === "string" && scalar && !scalar.includes("${")) this.#put(scalar);
    else if (picked === "number" && scalar && Number.isFinite(Number(scalar))) this.#put({ plain: scalar.trim() });
    else this.#put(undefined);
  }

  #box(value, written, more = {}) {
    const { label, schema, spot, constant } = this.props;
    const usual = schema?.default ?? "";
    const placeholder = typeof usual === "object" ? "" : String(usual);
    const onCommit = (typed) => this.#put(typed === "" ? undefined : written(typed));
    return h(TextBox, {
      label,
      value,
      onCommit,
      placeholder,
      variables: constant ? undefined : spot.variables,
      ...more,
    });
  }

  #choices(value, choices, written) {
    const { label, schema, required } = this.props;
    const usual = choices.find(([each]) => each === String(schema?.default))?.[1];
    const none = ["", usual ? `Default (${usual})` : required ? "Choose…" : "None"];
    return select(label, value, [none, ...choices], (chosen) => this.#put(chosen === "" ? undefined : written(chosen)));
  }

  #named({ "x-spider": kind, kinds }) {
    const { spot } = this.props;
    const all = spot.session.catalogue.named.get(kind) ?? [];
    const names = all.filter((each) => !kinds || kinds.includes(each.kind)).map(({ name }) => name);
    const isWanted = (name) => name.toLowerCase() === spot.text.trim().toLowerCase();
    const found = names.find(isWanted) ?? "";
    const why = all.some(({ name }) => isWanted(name)) ? "is of another kind" : "does not exist, or has been deleted";
    const make = h("a", { href: `${spot.session.place}/${kind}s`, target: "_blank" }, "Make one");
    return {
      control: [
        this.#choices(
          found,
          names.map((name) => [name, name]),
          String,
        ),
        !names.length && h("p", { class: "help" }, `There is no ${kind} that fits. `, make),
      ],
      error: spot.text && !found ? `The ${kind} '${spot.text}' ${why}. Choose another.` : "",
    };
  }

  #control(mode, schema) {
    const { spot, label, root = {}, constant } = this.props;
    if (mode === "expression")
      return this.#box(bare(spot.text), (typed) => `\${${bare(typed)}}`, {
        expression: true,
        placeholder: "A variable, or a formula",
      });
    if (mode === "number") return this.#box(spot.text, (typed) => ({ plain: typed.trim() }));
    if (mode === "date") return this.#box(spot.text, String, { type: "date", variables: undefined });
    if (mode === "string") return this.#box(spot.text, String, { lines: true });
    if (mode === "boolean") {
      return this.#choices(
        spot.text && String(isTrue(spot.tree)),
        [
          ["true", "Yes"],
          ["false", "No"],
        ],
        (plain) => ({ plain }),
      );
    }
    if (mode === "choice") {
      const options = new Map((schema.enum ?? [schema.const]).map(treeOf).map((tree) => [text(tree), tree]));
      return this.#choices(
        spot.text,
        [...options.keys()].map((each) => [each, each]),
        (chosen) => options.get(chosen),
      );
    }
    if (mode === "null") return null;
    const item = (_, index) => {
      const [part, name] = [spot.at(index), `${label} ${index + 1}`];
      const fitting = schema.prefixItems?.[index] ?? schema.items;
      return h(Value, {
        spot: part,
        label: name,
        schema: fitting,
        root,
        constant,
        kept: true,
        head: `${index + 1}.`,
        tail: remover(part, name),
      });
    };
    if (mode === "array")
      return h(
        "div",
        { class: "inside" },
        items(spot.tree).map(item),
        adder(`Add to ${label}`, () => spot.append("")),
      );
    // An object's own properties show only once it is there, since a schema may refer to itself.
    if (schema.properties && !(spot.tree instanceof Map)) return adder(`Fill in ${label}`, () => this.#put(new Map()));
    const parts = schema.properties
      ? properties(spot, schema, root, "key")
      : mapping(spot, "entry", { schema: schema.additionalProperties, root, constant, first: "key" });
    return h("div", { class: "inside" }, parts);
  }

  render() {
    const { spot, label, schema = {}, root = {}, required, kept, constant, head, tail } = this.props;
    const modes = modesOf(schema, root);
    if (constant) modes.delete("expression");
    const { picked } = this.state;
    const fitting = spot.tree === undefined || spot.tree === "" ? [...modes.keys()] : modesFor(spot.tree);
    // Text stays text while it is typed, even when all of it is one expression for a moment.
    const stays = fitting.includes(picked) || (picked === "string" && typeof spot.tree === "string");
    const mode = stays
      ? picked
      : (fitting.find((each) => modes.has(each)) ??
        fitting.find((each) => !["named", "choice", "date"].includes(each)) ??
        "string");
    const { control, error } =
      mode === "named"
        ? this.#named(modes.get(mode))
        : { control: this.#control(mode, modes.get(mode) ?? {}), error: "" };
    const offered = [...new Set([...modes.keys(), mode])].map((each) => [each, MODES[each]]);
    const filled = ["array", "object"].includes(mode) && spot.tree !== undefined && !kept;
    const aside = h(
      "span",
      { class: "push line" },
      offered.length > 1 && select(`Give ${label} as`, mode, offered, (each) => this.#pick(each), { class: "mode" }),
      tail ?? (filled && remover(spot, label)),
    );
    const hold = () => mode !== picked && this.setState({ picked: mode });
    return h(
      "div",
      { onInput: ({ target }) => target instanceof HTMLSelectElement || hold() },
      field(head ?? label, control, { about: head ? "" : schema.description, required, aside, error }),
    );
  }
}
