// Viewing, exporting and importing the file.
import { say } from "../toasts.js";
import { button, Dialog } from "./dialog.js";
import { read } from "./draft.js";
import { text } from "./tree.js";
import { h } from "../vendor/preact.module.js";

/** @typedef {import("./session.js").Session} Session */

/** @param {Session} session */
export async function exportFile(session) {
  const { source, format } = await session.draft.present.file;
  const href = URL.createObjectURL(new Blob([source], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: `${session.name}.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/** @param {Session} session @param {number} [marked] A line's number. */
export async function showFile(session, marked) {
  const { source, format } = await session.draft.present.file;
  const scroll = (element) => void setTimeout(() => element?.scrollIntoView({ block: "center" }));
  const line = (each, index) => h("li", index + 1 === marked ? { class: "marked", ref: scroll } : null, each);
  const lines = h(
    "ol",
    { class: "source", tabIndex: 0, "aria-label": "The file" },
    source
      .trimEnd()
      .split(/\r\n|\r|\n/)
      .map(line),
  );
  const buttons = button("Export", () => exportFile(session));
  session.show({ dialog: h(Dialog, { session, title: `${session.name}.${format}`, wide: true, buttons }, lines) });
}

/** The file becomes the draft, under this process's name. @param {Session} session @param {File} chosen */
async function take(session, chosen) {
  let source;
  try {
    const bytes = new Uint8Array(await chosen.arrayBuffer());
    const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.slice(0, 2).join()] ?? "utf-8";
    source = new TextDecoder(encoding, { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return say(`${chosen.name} is not text in UTF-8. Save it as that, and try again.`);
  }
  const file = { source, format: /\.json$/i.test(chosen.name) ? "json" : "yaml" };
  const step = await read(session.api, file);
  const name = text(step.tree, "process");
  if (!name) return say(`${chosen.name} is not a process file, which starts with 'process: NAME'.`);
  const renamed =
    name !== session.name && (await read(session.api, file, [{ op: "set", path: ["process"], value: session.name }]));
  session.saver.keepPrevious();
  session.draft.replace(renamed || step);
  say(`Imported ${chosen.name}${renamed ? ` as '${session.name}'` : ""}. Undo brings back what was here.`);
}

/** @param {Session} session */
export function importFile(session) {
  const input = Object.assign(document.createElement("input"), { type: "file", accept: ".yaml,.yml,.json" });
  input.addEventListener("change", () => session.attempt(() => take(session, input.files[0])));
  input.click();
}
