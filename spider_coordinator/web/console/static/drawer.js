// Opens the drawer when htmx has filled it, and leads the user to what a form was refused for.
import { say } from "./toasts.js";

const drawer = document.getElementById("drawer");
const CONTROLS = "input, select, textarea";

addEventListener("htmx:afterSwap", ({ detail: { target } }) => {
  if (target === drawer && !drawer.open) drawer.showModal();
  // A password or a file input is the element from before the refusal.
  for (const control of target.querySelectorAll("[hx-preserve]")) {
    control.ariaInvalid = String(Boolean(control.closest(".invalid")));
  }
  const wanted = [`.invalid :is(${CONTROLS})`, "[role=alert][tabindex]", CONTROLS, ".panel-foot [data-close]"];
  wanted.map((selector) => target.querySelector(selector)).find(Boolean)?.focus();
});

for (const name of ["htmx:sendError", "htmx:responseError"]) {
  addEventListener(name, ({ detail: { elt, xhr } }) => {
    const text =
      xhr.status === 401
        ? "Your session has ended. Sign in again in another tab, and then try again here."
        : "The coordinator did not answer. Try again in a moment.";
    const body = elt.querySelector(".panel-body");
    if (!body) return say(text);
    body.querySelector(".unanswered")?.remove();
    const notice = { className: "notice bad unanswered", role: "alert", textContent: text };
    body.appendChild(Object.assign(document.createElement("p"), notice)).scrollIntoView({ block: "nearest" });
  });
}

drawer.addEventListener("click", (event) => {
  if (!event.target.closest("[data-close]")) return;
  event.preventDefault();
  drawer.close();
});
drawer.addEventListener("close", () => drawer.open || drawer.replaceChildren());

// A form whose answer stays in the drawer has changed something, so the page behind it is out of date.
drawer.addEventListener("htmx:afterSwap", ({ detail: { requestConfig, xhr } }) => {
  if (requestConfig.verb === "post" && xhr.status === 200) drawer.onclose = () => location.reload();
});
