// The designer's own icons, and those of modules.
import { h } from "./vendor/preact.module.js";

const PATHS = {
  activity: "M8 1.5l5.5 3v7L8 14.5l-5.5-3v-7z",
  exclusive: "M8 1.5 14.5 8 8 14.5 1.5 8zM6.2 6.2l3.6 3.6M9.8 6.2 6.2 9.8",
  parallel: "M8 1.5 14.5 8 8 14.5 1.5 8zM8 5.3v5.4M5.3 8h5.4",
  subprocess: "M2 2.5h12v11H2zM5 6h6v4H5z",
  form: "M3 2h10v12H3zM5.5 5.5h5M5.5 8h5M5.5 10.5h2.5",
  wait: "M8 1.8a6.2 6.2 0 1 0 .01 0M8 4.7V8l2.3 1.5",
  start_run: "M4.5 2.5v11L13 8z",
  trigger: "M9 1.5 3.5 9h4L7 14.5 12.5 7h-4z",
  loop: "M2.5 8V7a3 3 0 0 1 3-3H13M11 2l2 2-2 2M13.5 8v1a3 3 0 0 1-3 3H3M5 10l-2 2 2 2",
  undo: "M5.5 3 2.5 6l3 3M2.5 6h7a3.5 3.5 0 0 1 0 7H7",
  redo: "M10.5 3l3 3-3 3M13.5 6h-7a3.5 3.5 0 0 0 0 7H9",
  plus: "M8 3.5v9M3.5 8h9",
  minus: "M3.5 8h9",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  close: "M4 4l8 8M12 4l-8 8",
  up: "M4.5 10 8 6.5l3.5 3.5",
  down: "M4.5 6.5 8 10l3.5-3.5",
  list: "M2 2.5h12v11H2zM6.5 2.5v11",
  copy: "M5.5 5.5h8v8h-8zM10.5 3V2.5h-8v8H3",
  move: "M8 1.5v13M1.5 8h13M6.3 3.2 8 1.5l1.7 1.7M6.3 12.8 8 14.5l1.7-1.7M3.2 6.3 1.5 8l1.7 1.7M12.8 6.3 14.5 8l-1.7 1.7",
  remove: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
  error: "M8 1.8a6.2 6.2 0 1 0 .01 0M5.8 5.8l4.4 4.4M10.2 5.8l-4.4 4.4",
  warning: "M8 2 14.5 13.5h-13zM8 6.5v3M8 11.5v.01",
  good: "M8 1.8a6.2 6.2 0 1 0 .01 0M5.3 8.2l1.9 1.9 3.5-4",
};

export const icon = (name) =>
  h(
    "svg",
    { class: "icon", viewBox: "0 0 16 16", "aria-hidden": true },
    h("path", { d: PATHS[name] ?? PATHS.activity }),
  );

/** A button that shows only an icon. */
export const tool = (name, label, onClick, more = {}) =>
  h("button", { type: "button", class: "quiet", title: label, "aria-label": label, onClick, ...more }, icon(name));

/** An SVG icon is shown as an image, in which nothing runs. @param {{name: string, icon?: string}} [module] */
export function emblem(place, kind, module) {
  const drawn = module?.icon?.trimStart().startsWith("<");
  const image = drawn && h("img", { src: `${place}/modules/${encodeURIComponent(module.name)}/icon`, alt: "" });
  return h("span", { class: `emblem of-${kind}`, "aria-hidden": true }, image || module?.icon || icon(kind));
}
