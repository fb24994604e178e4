// Opens the drawer when htmx has filled it, and leads the user to what a form was refused for.
const drawer = document.getElementById("drawer");
const CONTROLS = "input:not([type=hidden]), select, textarea";

addEventListener("htmx:afterSwap", ({ detail: { target } }) => {
  if (target === drawer && !drawer.open) drawer.showModal();
  // A password or a file input is the element from before the refusal.
  for (const control of target.querySelectorAll("[hx-preserve]")) {
    control.ariaInvalid = String(Boolean(control.closest(".invalid")));
  }
  const wanted = [`.invalid :is(${CONTROLS})`, "[role=alert][tabindex]", CONTROLS, ".panel-foot [data-close]"];
  wanted.map((selector) => target.querySelector(selector)).find(Boolean)?.focus();
});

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
