// Keeps a page up to date by asking for it again. That needs no connection to last, so it outlives a restart.
import { showReachable } from "./toasts.js";

const PAUSE_MS = 1500;

/** Changes only what differs, so that focus, selection, scrolling and typed text stay. */
function patch(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeName !== fresh.nodeName || shown.id !== fresh.id || !(shown instanceof Element)) {
    shown.replaceWith(fresh);
    return;
  }
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  // A script draws the inside of such an element, from its attributes.
  if (shown.hasAttribute("data-drawn")) return;
  const [before, after] = [[...shown.childNodes], [...fresh.childNodes]];
  after.forEach((child, index) => (before[index] ? patch(before[index], child) : shown.append(child)));
  for (const child of before.slice(after.length)) child.remove();
}

/** Returns the log whose end the reader is at. A short page counts only if they have asked for the latest lines. */
function followedLog(main) {
  const log = main.querySelector("[data-follow]");
  const atEnd = innerHeight + scrollY >= document.body.scrollHeight - 4;
  return log && atEnd && (scrollY > 0 || "latest" in log.dataset) ? log : null;
}

async function refresh(main) {
  const answer = await fetch(main.dataset.live, { headers: { "X-Live": "true" }, signal: AbortSignal.timeout(20000) });
  if (answer.status >= 500) throw new Error(answer.statusText);
  // The session has ended, or what the page shows is gone. An open form is not thrown away for that.
  if (answer.redirected || !answer.ok) return document.querySelector("dialog[open]") || location.reload();
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const log = followedLog(main);
  // The log has outgrown this page, so its reader goes on with the latest lines.
  if (log && !page.querySelector("[data-follow]")) {
    main.dataset.live = log.dataset.follow;
    history.replaceState(history.state, "", log.dataset.follow);
    return refresh(main);
  }
  patch(main, page.getElementById(main.id));
  document.title = page.title;
  htmx.process(main);
  if (log) scrollTo(0, document.body.scrollHeight);
}

/** @param {HTMLElement} main Its `data-live` is the address to ask. */
export async function keepLive(main) {
  if (main.querySelector("[data-latest]")) scrollTo(0, document.body.scrollHeight);
  for (let pause = PAUSE_MS; main.dataset.live; ) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (document.hidden) continue;
    const started = performance.now();
    showReachable(await refresh(main).then(() => true, () => false));
    // A page that is slow to make is asked for less often.
    pause = Math.min(Math.max(PAUSE_MS, 4 * (performance.now() - started)), 10000);
  }
}
