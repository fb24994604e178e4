// Makes a double click, or a held Enter, act once. After the first click another thing's button is often in its place.

// Undo, Redo and the zoom are outside these, since they are meant to be pressed in quick succession.
const ACTS_ONCE = ":is(.inspector, .palette, .canvas, dialog) button";

/** @param {HTMLElement} root */
export function ignoreRepeats(root) {
  const actsOnce = ({ target }) => Boolean(target.closest(ACTS_ONCE));
  const ignore = (event) => {
    event.preventDefault();
    event.stopPropagation();
  };
  let acted = false;
  const onPointer = (event) => {
    if (event.detail <= 1) acted = actsOnce(event);
    else if (acted) ignore(event);
  };
  // The second press would take the focus from a new box, or open a list that has moved under the pointer.
  for (const type of ["mousedown", "click"]) root.addEventListener(type, onPointer, true);
  root.addEventListener(
    "keydown",
    (event) => event.repeat && event.key === "Enter" && actsOnce(event) && ignore(event),
  );
}
