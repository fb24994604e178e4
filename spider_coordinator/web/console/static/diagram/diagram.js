// Draws a process. The designer lays its controls over that, and a run's page its statuses.
import { tool } from "./icons.js";
import { Component, createRef, h } from "../vendor/preact.module.js";
import { Arranger } from "./arranging.js";
import { drawCard, lazy, position } from "./cards.js";
import { isError } from "./kinds.js";
import { Viewport } from "./viewport.js";

/**
 * @typedef {import("./outline.js").Node} Node
 * @typedef {import("./arranging.js").Arrow} Arrow
 *
 * @typedef {object} Props
 * @property {import("./outline.js").Outline} outline It is laid out again only when it is another object.
 * @property {import("preact").Ref<Diagram>} [ref]
 * @property {string} place The console's address for the organization and environment.
 * @property {(node: Node) => import("./cards.js").Activity | undefined} activityOf
 * @property {object} attributes Of the frame, with its name and its listeners.
 * @property {boolean} [isInPage] The page around it scrolls, and takes over when the picture is at its end.
 * @property {(node: Node) => import("./cards.js").Look} [lookOf]
 * @property {(arrow: Arrow) => boolean} [isTaken]
 * @property {(arrow: Arrow) => boolean} [isLost] Whether it is in a branch that has lost its race.
 * @property {(arrow: Arrow) => import("preact").ComponentChild} [controlOf] In place of the arrow's label.
 */

const LEAST_AT_FIRST = 0.75;

/** @extends {Component<Props, any>} */
export class Diagram extends Component {
  /** @type {import("./arranging.js").Picture} */ picture;
  /** @type {Viewport} */ viewport;
  #arranger = new Arranger();
  #frame = createRef();
  #percentage = createRef();
  /** @type {import("./outline.js").Outline} */ #outline;
  /** @type {number} */ #middle;
  #shift = 0;

  componentDidMount() {
    const onZoom = (scale) => this.#percentage.current.replaceChildren(`${Math.round(scale * 100)}%`);
    this.viewport = new Viewport(this.#frame.current, () => this.picture, onZoom, this.props.isInPage);
    this.viewport.fit(LEAST_AT_FIRST, this.#middle);
  }

  componentDidUpdate() {
    // When the picture grows sideways, its start stays where it was.
    if (this.#shift) this.viewport.pan(this.#shift * this.viewport.scale, 0);
    this.#shift = 0;
  }

  /** Brings a node's card into view, if there is one. @param {string} key */
  reveal(key) {
    const face = this.#frame.current?.querySelector(`[data-node="${CSS.escape(key)}"]`);
    if (face) this.viewport.reveal(face);
  }

  #arrange() {
    const { outline } = this.props;
    if (outline === this.#outline) return;
    [this.#outline, this.picture] = [outline, this.#arranger.arrange(outline.top)];
    const { x, width } = this.picture.events[0];
    this.#shift = (this.#middle ?? x + width / 2) - (x + width / 2);
    this.#middle = x + width / 2;
  }

  render() {
    this.#arrange();
    const { place, activityOf, attributes, lookOf, isTaken, isLost, controlOf } = this.props;
    const { width, height, cards, events, arrows } = this.picture;
    const taken = new Set(isTaken && arrows.filter(isTaken));
    const passed = new Set([...taken].flatMap((arrow) => (isLost?.(arrow) ? [] : arrow.ends)));
    const classes = (arrow) => classesOf(arrow, taken.has(arrow), isLost?.(arrow));
    const event = ({ key, label, isUndo, x, y, width, height }) =>
      h(
        "span",
        {
          key,
          class: `event ${passed.has(key) ? "taken" : ""} ${isUndo ? "undo" : ""}`,
          title: label,
          style: position({ x, y, width, height }),
        },
        label,
      );
    return h(
      "div",
      { class: "stage" },
      h(
        "div",
        { ref: this.#frame, class: "canvas", role: "group", tabIndex: 0, ...attributes },
        h(
          "div",
          { class: "plane" },
          cards.map((card) => drawCard(card, place, activityOf(card.node), lookOf?.(card.node) ?? {})),
          h(
            "svg",
            { class: "arrows", width, height, "aria-hidden": true },
            ["head", "head-taken", "head-caught"].map(arrowHead),
            arrows.map((arrow) => line(arrow, classes(arrow))),
          ),
          events.map(event),
          arrows.map((arrow) => (controlOf ? controlOf(arrow) : caption(arrow, classes(arrow)))),
        ),
      ),
      this.props.children,
      h(
        "div",
        { class: "zoom" },
        tool("minus", "Zoom out", () => this.viewport.zoomOut()),
        h("output", { ref: this.#percentage, "aria-label": "Zoom" }),
        tool("plus", "Zoom in", () => this.viewport.zoomIn()),
        tool("fit", "Show all", () => this.viewport.fit()),
      ),
    );
  }
}

function arrowHead(id) {
  const size = { markerWidth: 8, markerHeight: 8, refX: 7, refY: 4, markerUnits: "userSpaceOnUse", orient: "auto" };
  return h("marker", { id, ...size }, h("path", { d: "M0 0 8 4 0 8z" }));
}

/** @param {Arrow} arrow @param {boolean} isTaken @param {boolean} [isLost] */
const classesOf = ({ slot }, isTaken, isLost) =>
  `${isError(slot.way) ? "caught" : ""} ${isTaken ? (isLost ? "lost" : "taken") : ""}`;

/** @param {Arrow} arrow @param {string} classes */
const line = ({ key, path, dx, dy }, classes) =>
  lazy(key, [path, dx, dy, classes], () =>
    h("path", { d: path, transform: `translate(${dx} ${dy})`, class: `arrow ${classes}` }),
  );

/** @param {Arrow} arrow @param {string} classes */
const caption = ({ key, label, title, x, y }, classes) =>
  label && h("span", { key, class: `caption ${classes}`, title, style: position({ x, y }) }, label);
