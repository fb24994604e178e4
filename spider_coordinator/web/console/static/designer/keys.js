// The keyboard's shortcuts.

/** @param {import("./session.js").Session} session @param {KeyboardEvent} event */
export function onKey(session, event) {
  const typing = event.target instanceof Element && event.target.closest("input:not([type=checkbox]), textarea");
  if ((event.ctrlKey || event.metaKey) && event.key === "s") {
    event.preventDefault(); // drafts save by themselves, and nobody means to save the page
    return session.saver.save();
  }
  if (typing || event.defaultPrevented || document.querySelector("dialog[open]")) return;
  const { node, draft, carried, clipboard } = session;
  const carry = (copy) => node && getSelection().isCollapsed && (() => session.carry(node, copy));
  // On one of the drawer's controls, Delete is more likely meant for that than for the node.
  const onControl = event.target instanceof Element && event.target.closest(".inspector > .body");
  const actions =
    event.ctrlKey || event.metaKey
      ? {
          z: () => (event.shiftKey ? draft.redo() : draft.undo()),
          y: () => draft.redo(),
          c: carry(true),
          x: carry(false),
          v: session.outline.nodes.has(clipboard?.node) && (() => session.drop(clipboard, session.nextSlot)),
        }
      : {
          delete: node && !onControl && (() => session.remove(node)),
          escape: () =>
            session.show(
              carried || session.slot
                ? { carried: null, clipboard: null, slot: null }
                : { selected: null, panel: null },
            ),
        };
  const action = actions[event.key?.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  action();
}
