// Draws a process, and the path of a run through it, from the attributes of the element #diagram.
import { layOut } from "./layout.js";

const SVG = "http://www.w3.org/2000/svg";
const TONES = { Succeeded: "good", Failed: "bad", Running: "busy", "Running with errors": "warning", Aborted: "neutral" };
const KINDS = {
  exclusive: "Gateway",
  parallel: "Parallel branches",
  subprocess: "Sub-process",
  wait: "Wait",
  form: "Form",
  start_run: "Starts a run of",
  trigger: "Trigger",
};

function html(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children.filter(Boolean));
  return element;
}

function svg(tag, attributes, ...children) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function visitsOf({ status, visits }) {
  const counts = Object.entries(visits);
  if (counts.reduce((sum, [, count]) => sum + count, 0) < 2) return "";
  if (counts.length === 1 && counts[0][0] === status) return `${counts[0][1].toLocaleString("en")} times`;
  return counts.map(([each, count]) => `${count.toLocaleString("en")} ${each.toLowerCase()}`).join(", ");
}

function box(node, note, nodesAddress) {
  const tone = node.status ? (TONES[node.status] ?? "waiting") : "unvisited";
  const isPlain = node.kind === "event" || node.kind === "join";
  const element = html(node.key && !isPlain ? "a" : "div", `node ${node.kind} ${tone}`);
  element.dataset.id = node.id;
  if (node.kind !== "join") element.append(html("strong", "", node.name));
  if (isPlain) return element;
  element.append(html("span", "", [KINDS[node.kind], node.uses, node.looped && "· in a loop"].filter(Boolean).join(" ")));
  if (!node.status) return element;
  const icon = svg("svg", { class: "icon", "aria-hidden": "true" }, svg("use", { href: `#icon-${tone}` }));
  element.append(html("span", "state", icon, [node.status, visitsOf(node)].filter(Boolean).join(" · ")));
  if (note) element.append(html("span", "note", note));
  element.href = `${nodesAddress}/${node.key}`;
  element.setAttribute("hx-get", element.href);
  element.setAttribute("hx-target", "#drawer");
  return element;
}

function place(element, { x, y, width = 0, height = 0 }) {
  Object.assign(element.style, { left: `${x}px`, top: `${y}px` }, width && { width: `${width}px`, height: `${height}px` });
  return element;
}

function arrowHead(id) {
  const size = { markerWidth: 8, markerHeight: 8, refX: 7, refY: 4, markerUnits: "userSpaceOnUse", orient: "auto" };
  return svg("marker", { id, ...size }, svg("path", { d: "M0 0 8 4 0 8z" }));
}

function draw(holder) {
  const { nodes, arrows } = JSON.parse(holder.dataset.diagram);
  const notes = new Map(Object.entries(JSON.parse(holder.dataset.notes)));
  const [focused, scrolled] = [holder.querySelector(":focus")?.dataset.id, holder.scrollLeft];
  const boxes = nodes.map((node) => box(node, notes.get(node.id), holder.dataset.nodes));
  const labels = arrows.map(({ label }) => label && Object.assign(html("span", "condition", label), { title: label }));
  // They are measured where they will stand, at the height that the page had.
  const canvas = html("div", "", ...boxes, ...labels);
  canvas.style.height = holder.firstElementChild?.style.height ?? "";
  holder.replaceChildren(canvas);
  const framed = nodes.filter(({ kind }) => kind === "subprocess");
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const frameOf = (node) => node && (node.kind === "subprocess" ? `${node.id}/frame` : frameOf(byId.get(node.within)));
  const { width, height, places, routes } = layOut({
    boxes: nodes.map((node, index) => ({ id: node.id, frame: frameOf(node), width: boxes[index].offsetWidth, height: boxes[index].offsetHeight })),
    frames: framed.map((node) => ({ id: frameOf(node), frame: frameOf(byId.get(node.within)) })),
    arrows: arrows.map(({ source, target }, index) => ({ from: source, to: target, labelWidth: labels[index].offsetWidth })),
  });
  place(canvas, { x: 0, y: 0, width, height });
  nodes.forEach(({ id }, index) => place(boxes[index], { ...places.get(id), width: 0 }));
  labels.forEach((label, index) => label && place(label, routes[index].middle));
  const paths = arrows.map(({ taken }, index) => svg("path", { class: taken ? "arrow taken" : "arrow", d: routes[index].path }));
  canvas.prepend(
    ...framed.map((node) => place(html("div", "frame"), places.get(frameOf(node)))),
    svg("svg", { "aria-hidden": "true" }, svg("defs", {}, arrowHead("head"), arrowHead("head-taken")), ...paths),
  );
  htmx.process(holder);
  holder.scrollLeft = scrolled;
  boxes.find(({ dataset }) => dataset.id === focused)?.focus({ preventScroll: true });
}

const holder = document.getElementById("diagram");
if (holder) {
  draw(holder);
  holder.scrollLeft = (holder.scrollWidth - holder.clientWidth) / 2;
  new MutationObserver(() => draw(holder)).observe(holder, { attributeFilter: ["data-diagram", "data-notes"] });
}
