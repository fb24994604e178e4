// The icons of buttons and findings. Those of nodes are in kinds.js.
import { h } from "../vendor/preact.module.js";

const PATHS = {
  start_run: "M4.5 2.5v11L13 8z",
  undo: "M5.5 3 2.5 6l3 3M2.5 6h7a3.5 3.5 0 0 1 0 7H7",
  redo: "M10.5 3l3 3-3 3M13.5 6h-7a3.5 3.5 0 0 0 0 7H9",
  plus: "M8 3.5v9M3.5 8h9",
  minus: "M3.5 8h9",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  close: "M4 4l8 8M12 4l-8 8",
  up: "M4.5 10 8 6.5l3.5 3.5",
  down: "M4.5 6.5 8 10l3.5-3.5",
  open: "M7 3.5H3v9.5h9.5V9M9.5 2.5h4v4M13.5 2.5 7.5 8.5",
  list: "M2 2.5h12v11H2zM6.5 2.5v11",
  copy: "M5.5 5.5h8v8h-8zM10.5 3V2.5h-8v8H3",
  move: "M8 1.5v13M1.5 8h13M6.3 3.2 8 1.5l1.7 1.7M6.3 12.8 8 14.5l1.7-1.7M3.2 6.3 1.5 8l1.7 1.7M12.8 6.3 14.5 8l-1.7 1.7",
  remove: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
  error: "M8 1.8a6.2 6.2 0 1 0 .01 0M5.8 5.8l4.4 4.4M10.2 5.8l-4.4 4.4",
  warning: "M8 2 14.5 13.5h-13zM8 6.5v3M8 11.5v.01",
  good: "M8 1.8a6.2 6.2 0 1 0 .01 0M5.3 8.2l1.9 1.9 3.5-4",
};

/** @param {string} path An SVG path, on a square of 16. */
export const drawnIcon = (path) =>
  h("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": true }, h("path", { d: path }));

export const icon = (name) => drawnIcon(PATHS[name]);

/** A button that shows only an icon. */
export const tool = (name, label, onClick, more = {}) =>
  h("button", { type: "button", class: "quiet", title: label, "aria-label": label, onClick, ...more }, icon(name));
