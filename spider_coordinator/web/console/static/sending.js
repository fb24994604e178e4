// Keeps a form on the screen when its answer is lost or is no form, and lets a button be pressed again safely.
import { say } from "./toasts.js";

const ONCE = "_once";
const tokens = new WeakMap();

function showInForm(form, notice) {
  const body = form.querySelector(".panel-body");
  if (!body) return false;
  body.querySelector(".unanswered")?.remove();
  notice.classList.add("unanswered");
  body.appendChild(notice).scrollIntoView({ block: "nearest" });
  return true;
}

// A dialog has its token from the coordinator. A button that acts at once keeps one until it has had an answer.
addEventListener("htmx:configRequest", ({ detail }) => {
  const url = new URL(detail.path, location.href);
  if (detail.verb !== "post" || url.searchParams.has(ONCE)) return;
  if (!tokens.has(detail.elt)) tokens.set(detail.elt, crypto.getRandomValues(new Uint32Array(4)).join("-"));
  detail.path += `${url.search ? "&" : "?"}${ONCE}=${tokens.get(detail.elt)}`;
});

addEventListener("htmx:beforeSwap", ({ detail }) => {
  const sender = detail.requestConfig.elt;
  if (!detail.isError) tokens.delete(sender);
  const answer = new DOMParser().parseFromString(detail.serverResponse, "text/html");
  const refusal = answer.querySelector("[data-refusal] .notice");
  if (refusal && showInForm(sender, refusal)) detail.shouldSwap = false;
});

for (const name of ["htmx:sendError", "htmx:responseError"]) {
  addEventListener(name, ({ detail: { elt, xhr } }) => {
    const textContent =
      xhr.status === 401
        ? "Your session has ended. Sign in again in another tab, and then try again here."
        : "The coordinator did not answer. Try again in a moment: nothing is done twice.";
    const notice = Object.assign(document.createElement("p"), { className: "notice bad", role: "alert", textContent });
    if (!showInForm(elt, notice)) say(textContent);
  });
}
