// Short messages at the foot of the window.
const saying = document.getElementById("saying");
let timer;

/** @param {string} text */
export function say(text) {
  saying.textContent = text;
  saying.hidden = false;
  clearTimeout(timer);
  timer = setTimeout(() => (saying.hidden = true), 6000);
}

/** @param {boolean} reachable */
export function showReachable(reachable) {
  document.getElementById("unreachable").hidden = reachable;
}

if (!saying.hidden) say(saying.textContent);
