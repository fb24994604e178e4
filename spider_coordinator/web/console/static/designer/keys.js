// The keyboard's shortcuts.

/** @param {import("./session.js").Session} session @param {KeyboardEvent} event */
export function onKey(session, event) {
  const typing = event.target instanceof Element && event.target.closest("input:not([type=checkbox]), textarea");
  if ((event.ctrlKey || event.metaKey) && event.key === "s") {
    event.preventDefault(); // drafts save by themselves, and nobody means to save the page
    return session.saver.save();
  }
  if (typing || event.defaultPrevented || document.querySelector("dialog[open]")) return;
  const { node, draft, carried } = session;
  const carry = (copy) =>
    node && getSelection().isCollapsed && (() => session.show({ carried: { node: node.key, copy } }));
  const onCanvas =
    event.target === document.body || (event.target instanceof Element && event.target.closest(".canvas"));
  const actions =
    event.ctrlKey || event.metaKey
      ? {
          z: () => (event.shiftKey ? draft.redo() : draft.undo()),
          y: () => draft.redo(),
          c: carry(true),
          x: carry(false),
          v: carried && (() => session.drop(carried, session.nextSlot)),
        }
      : {
          delete: node && onCanvas && (() => session.remove(node)),
          escape: () =>
            session.show(carried || session.slot ? { carried: null, slot: null } : { selected: null, panel: null }),
        };
  const action = actions[event.key?.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  action();
}
