// Draws the process, and takes clicks and drops.
import { Arranger } from "./arranging.js";
import { card, lazy, position } from "./cards.js";
import { icon, tool } from "./icons.js";
import { Component, createRef, h } from "./vendor/preact.module.js";
import { Viewport } from "./viewport.js";
import { canMove } from "./wiring.js";

/** @typedef {import("./session.js").Session} Session */

const sameSlot = (one, other) =>
  Boolean(one) && one.list === other.list && one.from === other.from && one.way === other.way;

/** @typedef {{session: Session}} Props */

/** @extends {Component<Props, any>} */
export class Canvas extends Component {
  state = { scale: 1, over: null };
  #arranger = new Arranger();
  #frame = createRef();
  #reveals = 0;
  /** @type {import("./nodes.js").Outline} */ #outline;
  /** @type {import("./arranging.js").Picture} */ #picture;
  /** @type {number} */ #middle;

  componentDidMount() {
    const frame = this.#frame.current;
    this.viewport = new Viewport(frame, frame.firstChild, (scale) => this.setState({ scale }));
    this.viewport.fit(this.#picture, 0.75, this.#middle);
  }

  componentDidUpdate() {
    // When the picture grows sideways, its start stays where it was.
    this.viewport.pan(this.shift * this.viewport.scale, 0);
    this.shift = 0;
    if (this.#reveals === this.props.session.reveals) return;
    this.#reveals = this.props.session.reveals;
    const selected = this.#frame.current.querySelector("[data-node][aria-pressed=true]");
    // Later, when the drawer has taken its room.
    if (selected) requestAnimationFrame(() => setTimeout(() => selected.isConnected && this.viewport.reveal(selected)));
  }

  #takes(slot, copy = false) {
    const { carried, outline } = this.props.session;
    return !carried?.node || carried.copy || copy || canMove(outline.nodes.get(carried.node), slot);
  }

  /** @param {DragEvent} event */
  #nearest(event) {
    const { x, y } = this.viewport.pointOf(event);
    const distance = (arrow) => Math.hypot(arrow.x - x, arrow.y - y);
    const arrows = this.#picture.arrows.filter(({ slot }) => this.#takes(slot, event.ctrlKey));
    return arrows.reduce((best, arrow) => (distance(arrow) < distance(best) ? arrow : best), arrows[0]);
  }

  /** @param {DragEvent} event */
  #drag = (event) => {
    const { session } = this.props;
    const arrow = session.carried && this.#nearest(event);
    if (!arrow) return;
    event.preventDefault();
    const over = event.type === "drop" ? null : arrow.key;
    if (over !== this.state.over) this.setState({ over });
    if (event.type === "drop") session.drop({ ...session.carried, copy: event.ctrlKey }, arrow.slot);
  };

  /** @param {import("./arranging.js").Arrow} arrow */
  #plus({ key, slot, label, where, x, y }) {
    const { session } = this.props;
    const chosen = session.carried ? key === this.state.over : sameSlot(session.slot, slot);
    const disabled = !this.#takes(slot);
    const onClick = () => {
      if (session.carried) return session.drop(session.carried, slot);
      session.show({ slot: sameSlot(session.slot, slot) ? null : slot, listOpen: true });
    };
    const name = `Place ${where}${label && `: ${label}`}`;
    return lazy(key, [x, y, name, chosen, disabled], () =>
      h(
        "button",
        {
          type: "button",
          class: `plus ${label ? "labelled" : ""}`,
          style: position({ x, y, width: undefined, height: undefined }),
          "aria-label": name,
          "aria-pressed": chosen,
          disabled,
          onClick,
        },
        label,
        icon("plus"),
      ),
    );
  }

  #arrange() {
    const { outline } = this.props.session;
    if (outline === this.#outline) return;
    [this.#outline, this.#picture] = [outline, this.#arranger.arrange(outline.top)];
    const { x, width } = this.#picture.events[0];
    this.shift = (this.#middle ?? x + width / 2) - (x + width / 2);
    this.#middle = x + width / 2;
  }

  render() {
    const { session } = this.props;
    this.#arrange();
    const { width, height, cards, events, arrows } = this.#picture;
    const problems = (session.saver.problems ?? []).toSorted((one, other) =>
      other.severity.localeCompare(one.severity),
    );
    const severities = new Map(problems.map((each) => [each.node_id, each.severity]));
    const head = h(
      "marker",
      { id: "head", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 5, markerHeight: 5, orient: "auto" },
      h("path", { d: "M0 0 8 4 0 8z" }),
    );
    const line = ({ key, path, dx, dy, slot }) =>
      lazy(key, [path, dx, dy], () =>
        h("path", { d: path, transform: `translate(${dx} ${dy})`, class: slot.way === "error" ? "caught" : "" }),
      );
    const follow = ({ target }) => target.matches("button:focus-visible") && this.viewport.reveal(target);
    return h(
      "div",
      { class: "stage" },
      h(
        "div",
        {
          ref: this.#frame,
          class: `canvas ${session.carried ? "carrying" : ""}`,
          role: "group",
          "aria-label": "Canvas",
          onDragEnter: this.#drag,
          onDragOver: this.#drag,
          onDrop: this.#drag,
          onFocusIn: follow,
        },
        h(
          "div",
          { class: "plane" },
          cards.map((place) => card(session, place, severities.get(place.node.key))),
          h("svg", { class: "arrows", width, height, "aria-hidden": true }, head, arrows.map(line)),
          events.map((event) => h("span", { key: event.key, class: "event", style: position(event) }, event.label)),
          arrows.map((arrow) => this.#plus(arrow)),
        ),
      ),
      hint(session),
      h(
        "div",
        { class: "zoom" },
        tool("minus", "Zoom out", () => this.viewport.zoom(0.8)),
        h("output", { "aria-label": "Zoom" }, `${Math.round(this.state.scale * 100)}%`),
        tool("plus", "Zoom in", () => this.viewport.zoom(1.25)),
        tool("fit", "Show all", () => this.viewport.fit(this.#picture)),
      ),
    );
  }
}

/** @param {Session} session */
function hint(session) {
  const { carried, slot, outline } = session;
  if (!carried && !slot) {
    return (
      !outline.nodes.size &&
      h("p", { class: "first-step" }, "Click something in the Activities list to add it, or drag it onto the arrow.")
    );
  }
  const words = carried ? "Choose a + to put it there." : "Now click what is to go there, in the Activities list.";
  return h(
    "p",
    { class: "hint", role: "status" },
    words,
    tool("close", "Cancel", () => session.show({ slot: null, carried: null })),
  );
}
