// A window in front of the designer.
import { tool } from "../diagram/icons.js";
import { h } from "../vendor/preact.module.js";

/** Once it is in the page. @param {HTMLDialogElement | null} element */
const open = (element) => queueMicrotask(() => element?.isConnected && element.showModal());

/** @param {{session: import("./session.js").Session, title: string, wide?: boolean, buttons?: any, children?: any}} props */
export function Dialog({ session, title, wide, buttons, children }) {
  const close = () => session.show({ dialog: null });
  return h(
    "dialog",
    { class: `window ${wide ? "wide" : ""}`, "aria-label": title, onClose: close, ref: open },
    h("header", null, h("h2", null, title), tool("close", "Close", close)),
    h("div", { class: "body" }, children),
    buttons && h("footer", null, buttons),
  );
}

export const button = (label, onClick, kind = "") => h("button", { type: "button", class: kind, onClick }, label);
