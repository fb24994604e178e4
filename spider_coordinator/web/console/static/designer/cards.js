// A node as the canvas shows it.
import { BLOCKS } from "./blocks.js";
import { emblem, icon } from "./icons.js";
import { bare } from "./nodes.js";
import { CARD } from "./stretches.js";
import { at, text } from "./tree.js";
import { Component, h } from "./vendor/preact.module.js";

/** @typedef {import("./session.js").Session} Session */

export const position = ({ x, y, width, height }) => ({
  left: `${x}px`,
  top: `${y}px`,
  width: width && `${width}px`,
  height: height && `${height}px`,
});

/** Draws again only when one of its plain values has changed, as few have after one edit of a large process. */
class Lazy extends Component {
  shouldComponentUpdate({ values }) {
    return values.some((value, index) => value !== this.props.values[index]);
  }

  render() {
    return this.props.draw();
  }
}
export const lazy = (key, values, draw) => h(Lazy, { key, values, draw });

/** @param {Session} session @param {import("./nodes.js").Node} node */
function about(session, node) {
  if (node.kind === "activity") {
    const { module, name, activity, activityName, shownVersion } = session.catalogue.find(text(node.tree, "activity"));
    const title = activity?.title ?? activityName;
    return { module, line: `${title === node.name ? (module?.title ?? name) : title} · ${shownVersion}` };
  }
  const detail = {
    wait: text(node.tree, "wait") || text(node.tree, "wait", "until"),
    start_run: text(node.tree, "start_run", "process"),
  };
  return {
    line: [BLOCKS[node.kind]?.title ?? "Unknown kind", bare(detail[node.kind] ?? "")].filter(Boolean).join(" · "),
  };
}

/** @param {Session} session */
export function card(session, place, severity) {
  const { node } = place;
  const { key, name, kind } = node;
  const { module, line } = about(session, node);
  const [selected, looped] = [key === session.selected, Boolean(at(node.tree, "loop"))];
  const onDragStart = (event) => {
    event.dataTransfer.setData("application/x-spider-node", key);
    session.show({ carried: { node: key } });
  };
  const events = { onClick: () => session.select(key), onDragStart, onDragEnd: () => session.show({ carried: null }) };
  const mark = (picture, label) =>
    h("span", { class: `mark of-${picture}`, role: "img", "aria-label": label }, icon(picture));
  const face = () =>
    h(
      "button",
      { type: "button", draggable: true, "data-node": key, "aria-pressed": selected, title: name, ...events },
      emblem(session.place, kind, module),
      h("span", { class: "words" }, h("strong", null, name), h("small", null, line)),
      looped && mark("loop", "Loop"),
      severity && mark(severity, severity === "error" ? "Has an error" : "Has a warning"),
    );
  const classes = `step ${place.height > CARD.height ? "holder" : ""} ${severity ? `has-${severity}` : ""}`;
  const values = [name, kind, module, line, selected, looped, severity];
  return h("div", { key, class: classes, style: position(place) }, lazy(key, values, face));
}
