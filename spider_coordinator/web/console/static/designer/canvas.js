// The diagram as the designer has it: its cards are picked and dragged, and its arrows take new nodes.
import { lazy, position } from "../diagram/cards.js";
import { Diagram } from "../diagram/diagram.js";
import { icon, tool } from "../diagram/icons.js";
import { nodeKeyOf } from "./findings.js";
import { text } from "./tree.js";
import { Component, createRef, h } from "../vendor/preact.module.js";
import { canMove } from "./wiring.js";

/**
 * @typedef {import("./session.js").Session} Session
 * @typedef {import("./nodes.js").Node} Node
 * @typedef {{session: Session}} Props
 */

const FINDINGS = {
  error: { classes: "bad", badge: { icon: "bad", label: "Has an error" } },
  warning: { classes: "warning", badge: { icon: "warning", label: "Has a warning" } },
};

const sameSlot = (one, other) =>
  Boolean(one) && one.list === other.list && one.from === other.from && one.way === other.way;

/** @extends {Component<Props, any>} */
export class Canvas extends Component {
  state = { over: null };
  #diagram = createRef();
  #reveals = 0;

  componentDidUpdate() {
    const { session } = this.props;
    if (this.#reveals === session.reveals) return;
    this.#reveals = session.reveals;
    // Later, when the drawer has taken its room.
    requestAnimationFrame(() => setTimeout(() => session.selected && this.#diagram.current?.reveal(session.selected)));
  }

  #takes(slot, copy = false) {
    const { carried, outline } = this.props.session;
    return !carried?.node || carried.copy || copy || canMove(outline.nodes.get(carried.node), slot);
  }

  /** @param {DragEvent} event */
  #nearest(event) {
    const { viewport, picture } = this.#diagram.current;
    const { x, y } = viewport.pointOf(event);
    const distance = (arrow) => Math.hypot(arrow.x - x, arrow.y - y);
    const arrows = picture.arrows.filter(({ slot }) => this.#takes(slot, event.ctrlKey));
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

  /** @param {import("../diagram/arranging.js").Arrow} arrow */
  #plus = ({ key, slot, label, title, where, x, y }) => {
    const { session } = this.props;
    const chosen = session.carried ? key === this.state.over : sameSlot(session.slot, slot);
    const disabled = !this.#takes(slot);
    const onClick = () => {
      if (session.carried) return session.drop(session.carried, slot);
      session.show({ slot: sameSlot(session.slot, slot) ? null : slot, listOpen: true });
    };
    const name = `Place ${where}${label && `: ${label}`}`;
    return lazy(key, [x, y, name, title, chosen, disabled], () =>
      h(
        "button",
        {
          type: "button",
          class: `plus ${label ? "labelled" : ""}`,
          style: position({ x, y }),
          title,
          "aria-label": name,
          "aria-pressed": chosen,
          disabled,
          onClick,
        },
        label,
        icon("plus"),
      ),
    );
  };

  render() {
    const { session } = this.props;
    const problems = (session.saver.problems ?? []).toSorted((one, other) =>
      other.severity.localeCompare(one.severity),
    );
    const severities = new Map(problems.map((each) => [nodeKeyOf(each), each.severity]));
    return h(
      Diagram,
      {
        ref: this.#diagram,
        outline: session.outline,
        place: session.place,
        activityOf: (node) => activityOf(session, node),
        lookOf: (node) => ({ ...asButton(session, node), ...FINDINGS[severities.get(node.key)] }),
        controlOf: this.#plus,
        attributes: {
          "aria-label": "Canvas",
          "data-carrying": session.carried ? "" : undefined,
          onDragEnter: this.#drag,
          onDragOver: this.#drag,
          onDrop: this.#drag,
        },
      },
      hint(session),
    );
  }
}

/** @param {Session} session @param {Node} node */
function activityOf({ catalogue }, { kind, tree }) {
  if (kind !== "activity") return undefined;
  const { module, name, activity, activityName, shownVersion } = catalogue.find(text(tree, "activity"));
  return { title: activity?.title ?? activityName, version: shownVersion, module: module ?? { name } };
}

/** @param {Session} session @param {Node} node */
const asButton = (session, { key }) => ({
  tag: "button",
  attributes: {
    type: "button",
    draggable: true,
    "aria-pressed": key === session.selected,
    onClick: () => session.select(key),
    onDragStart: (event) => {
      event.dataTransfer.setData("application/x-spider-node", key);
      session.show({ carried: { node: key } });
    },
    onDragEnd: () => session.show({ carried: null }),
  },
});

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
