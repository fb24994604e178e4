// What every page has: the drawer, the theme, the time zone, menus, copying, and staying up to date.
import "./controls.js";
import "./drawer.js";
import "./sending.js";
import { keepLive } from "./live.js";
import { say } from "./toasts.js";

const root = document.documentElement;

function remember(name, value) {
  document.cookie = `${name}=${encodeURIComponent(value)}; path=/; max-age=31536000; samesite=lax`;
}

// The coordinator writes times in the browser's zone, so the first page is fetched again once it knows that.
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
if (root.dataset.zone !== zone) {
  remember("spider_zone", zone);
  const known = document.cookie.includes(`spider_zone=${encodeURIComponent(zone)}`);
  const showsTimes = document.getElementById("zone");
  if (known && showsTimes && zone !== (root.dataset.zone || "UTC")) location.reload();
}

document.getElementById("theme")?.addEventListener("click", () => {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  remember("spider_theme", root.dataset.theme);
});

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".dropdown[open]")) {
    if (menu.contains(except)) continue;
    if (menu.contains(document.activeElement)) menu.querySelector("summary").focus();
    menu.open = false;
  }
}

async function copy(code) {
  getSelection().selectAllChildren(code);
  // Only a page on HTTPS or loopback has a clipboard.
  await navigator.clipboard?.writeText(code.textContent);
  say(navigator.clipboard ? "Copied." : "Press Ctrl-C to copy it.");
}

addEventListener("keydown", (event) => event.key === "Escape" && closeMenus(null));
addEventListener("click", ({ target }) => {
  closeMenus(target);
  if (target.closest("[data-copy]")) copy(target.closest(".copyable").querySelector("code"));
});
addEventListener("change", ({ target }) => target.matches(".filters [type=checkbox]") && target.form.requestSubmit());

keepLive(document.getElementById("content"));
