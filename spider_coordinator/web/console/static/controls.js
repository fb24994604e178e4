// What a form's controls do beyond HTML: numbers by locale, rows, several lines, and errors before anything is sent.
import { notANumber, readNumber, showNumber } from "./numbers.js";

/** The browser itself sends no form that has a half-filled date, or a control with a complaint. */
function complaint(control) {
  if (control.matches("[data-number]")) return control.value.trim() && !readNumber(control.value) ? notANumber() : "";
  if (!control.files?.length) return "";
  const { mostFileBytes, tooLarge } = control.form.dataset;
  const files = [...control.form.querySelectorAll("[type=file]")].flatMap((each) => [...each.files]);
  return files.reduce((sum, file) => sum + file.size, 0) > Number(mostFileBytes) ? tooLarge : "";
}

function showError(control, text) {
  const field = control.closest(".field");
  field.querySelector(":scope > .notes > .error")?.remove();
  field.classList.toggle("invalid", Boolean(text));
  control.ariaInvalid = text ? "true" : null;
  const error = Object.assign(document.createElement("p"), { className: "error", role: "alert", textContent: text });
  if (text) field.querySelector(":scope > .notes").prepend(error);
}

function check({ target }) {
  if (!target.matches("form[data-most-file-bytes] .field > input")) return;
  for (const control of target.files ? target.form.querySelectorAll("[type=file]") : [target]) {
    control.setCustomValidity(complaint(control));
    if (control.files && !control.validity.valid) showError(control, control.validationMessage);
    else if (control.validity.valid && control.ariaInvalid) showError(control, "");
  }
}

function showInvalid(event) {
  const control = event.target;
  if (!control.closest("form[data-most-file-bytes]")) return;
  event.preventDefault();
  const half = `This is not filled in completely, or there is no such ${control.type === "time" ? "time" : "date"}.`;
  showError(control, control.validity.badInput ? half : control.validationMessage);
  control.form.querySelector("input:invalid").focus();
}

/** A box of one line would join the lines of a certificate or an address, so a larger one takes its place. */
function grow(input, text) {
  const area = Object.assign(document.createElement("textarea"), { rows: 6, spellcheck: false });
  for (const name of input.getAttributeNames()) {
    if (name !== "type" && name !== "value") area.setAttribute(name, input.getAttribute(name));
  }
  area.classList.toggle("secret", input.type === "password");
  area.value = input.value;
  area.setRangeText(text, input.selectionStart, input.selectionEnd, "end");
  input.replaceWith(area);
  area.focus();
}

function addRow(field) {
  const template = field.querySelector("template");
  const number = String(template.dataset.next++);
  const row = template.content.firstElementChild.cloneNode(true);
  for (const element of row.querySelectorAll("*")) {
    for (const attribute of element.attributes) attribute.value = attribute.value.replace("__row__", number);
  }
  field.querySelector(".rows").append(row);
  localize(row);
  row.querySelector(".cells [name]").focus();
}

function removeRow(row) {
  const field = row.closest(".field");
  row.remove();
  field.querySelector("[data-add-row]").focus();
}

function localize(within) {
  for (const input of within.querySelectorAll("[data-number]")) {
    if (input.value === input.defaultValue) input.value = showNumber(input.value);
  }
}

addEventListener("input", check);
addEventListener("invalid", showInvalid, true);
addEventListener("paste", (event) => {
  const text = event.clipboardData.getData("text/plain");
  if (!event.target.matches("input[data-takes-lines]") || !/[\r\n]/.test(text.trim())) return;
  event.preventDefault();
  grow(event.target, text);
});
addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.shiftKey || !event.target.matches("input[data-takes-lines]")) return;
  event.preventDefault();
  grow(event.target, "\n");
});
addEventListener("click", ({ target }) => {
  if (target.closest("[data-add-row]")) addRow(target.closest(".field"));
  if (target.closest("[data-remove-row]")) removeRow(target.closest(".row-of-cells"));
});
addEventListener("htmx:configRequest", ({ detail: { elt, parameters } }) => {
  for (const input of elt.querySelectorAll("[data-number]")) parameters[input.name] = readNumber(input.value) ?? input.value;
});
addEventListener("htmx:afterSwap", ({ detail }) => localize(detail.target));
localize(document);
