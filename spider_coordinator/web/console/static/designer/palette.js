// The Activities list.
import { emblem } from "../diagram/cards.js";
import { BLOCKS, newActivity, newBlock } from "./blocks.js";
import { tool } from "../diagram/icons.js";
import { Component, h } from "../vendor/preact.module.js";

const LEAST_LETTERS = 3;
const NONE = "No activities available — activate an integration module for this organization first.";

const folded = (words) => words.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().trim();
const matches = (wanted, ...texts) =>
  folded(wanted)
    .split(/\s+/)
    .every((word) => folded(texts.join(" ")).includes(word));

/** @typedef {{session: import("./session.js").Session}} Props */

/** @extends {Component<Props, any>} */
export class Palette extends Component {
  state = { Activities: "", Module: "", Category: "" };

  #search(what, suggestions = []) {
    const [label, list] = [`Search ${what}`, `suggested-${what}`];
    const onInput = ({ currentTarget }) => this.setState({ [what]: currentTarget.value });
    return [
      h("input", {
        type: "search",
        placeholder: label,
        "aria-label": label,
        list: suggestions.length ? list : undefined,
        onInput,
      }),
      h(
        "datalist",
        { id: list },
        [...new Set(suggestions)].sort().map((value) => h("option", { value })),
      ),
    ];
  }

  #entry(title, help, make, picture, version) {
    const { session } = this.props;
    const onDragStart = (event) => {
      event.dataTransfer.setData("application/x-spider-node", title);
      session.show({ carried: { fresh: make() } });
    };
    const events = {
      onClick: () => session.drop({ fresh: make() }, session.nextSlot),
      onDragStart,
      onDragEnd: () => session.show({ carried: null }),
    };
    return h(
      "li",
      { key: `${title} ${version}` },
      h(
        "button",
        { type: "button", draggable: true, title: help, ...events },
        picture,
        title,
        version && [" ", h("span", { class: "muted" }, version)],
      ),
    );
  }

  #module({ major, description: module }, wanted) {
    const found = this.props.session.catalogue
      .offersOf(module.name, "activities")
      .filter(({ name, title, description }) => matches(wanted, name, title, description));
    const entry = (offer) => {
      const older = offer.major !== major && `(${offer.major}).*`;
      return this.#entry(
        offer.title,
        offer.description,
        () => newActivity(offer.module, offer.major, offer.name),
        null,
        older,
      );
    };
    if (
      !found.length ||
      !matches(this.state.Module, module.name, module.title) ||
      !matches(this.state.Category, ...module.categories)
    )
      return null;
    return h(
      "details",
      { key: module.name + wanted, open: true, "aria-label": module.title },
      h(
        "summary",
        null,
        emblem(this.props.session.place, "activity", module),
        h(
          "span",
          { class: "words" },
          h("strong", null, module.title, " ", h("span", { class: "muted" }, `(${major}).*`)),
          h("small", null, module.categories.join(", ")),
        ),
      ),
      h("ul", null, found.map(entry)),
    );
  }

  render() {
    const { session } = this.props;
    const { Activities: typed, Module, Category } = this.state;
    const wanted = typed.trim().length >= LEAST_LETTERS ? typed : "";
    const offered = session.catalogue.offered.filter(
      ({ description }) => session.catalogue.offersOf(description.name, "activities").length,
    );
    const modules = offered.map((each) => this.#module(each, wanted)).filter(Boolean);
    const blocks = Object.entries(BLOCKS).filter(
      ([, { title, help }]) => !Module && !Category && matches(wanted, title, help),
    );
    const block = ([kind, { title, help }]) =>
      this.#entry(title, help, () => newBlock(kind), emblem(session.place, kind));
    return h(
      "aside",
      { class: "palette", "aria-label": "Activities" },
      h(
        "header",
        null,
        h("h2", null, "Activities"),
        tool("close", "Close the Activities list", () => session.showList(false)),
      ),
      h(
        "search",
        null,
        this.#search("Activities"),
        this.#search(
          "Module",
          offered.map(({ description }) => description.title),
        ),
        this.#search(
          "Category",
          offered.flatMap(({ description }) => description.categories),
        ),
      ),
      h(
        "div",
        { class: "offers" },
        blocks.length > 0 && h("ul", { class: "blocks", "aria-label": "Flow" }, blocks.map(block)),
        modules,
        !modules.length && h("p", { class: "muted" }, offered.length ? "No activity matches the search." : NONE),
      ),
    );
  }
}
