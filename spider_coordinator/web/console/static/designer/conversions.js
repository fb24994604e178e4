// Carries a value over when it is given in another way, or its type changes.
import { readNumber } from "../numbers.js";
import { NUMBER, readJson } from "./json_text.js";
import { expressionIn } from "./nodes.js";
import { choicesOf, modesFor } from "./shapes.js";
import { isPlain, isTrue, text } from "./tree.js";

/** @typedef {import("./tree.js").Tree} Tree */

/** @param {Tree | undefined} tree */
export const hasParts = (tree) => Array.isArray(tree) || tree instanceof Map;

/** An expression that is only a constant gives way to that constant. @param {Tree} tree */
function unwrapped(tree) {
  const inside = expressionIn(text(tree));
  return inside === undefined || inside.includes("${") ? tree : (readJson(inside) ?? tree);
}

/** @param {Tree} value @param {string} mode */
function scalarAs(value, mode, schema, root) {
  const typed = text(value);
  if (mode === "string") return typed;
  if (mode === "number") {
    const plain = isPlain(value) && NUMBER.test(typed) ? typed : readNumber(typed);
    return plain === null ? undefined : { plain };
  }
  if (mode === "boolean")
    return /^(true|yes|on|false|no|off)$/i.test(typed) ? { plain: String(isTrue(value)) } : undefined;
  if (mode === "choice") return choicesOf(schema, root).get(typed);
  if (mode === "ticks" && choicesOf(schema.items, root).has(typed)) return [choicesOf(schema.items, root).get(typed)];
  const parsed = readJson(typed);
  if (hasParts(parsed)) return converted(parsed, mode, schema, root);
  return mode === "json" || modesFor(typed).includes(mode) ? value : undefined;
}

/** The same value for another mode, or undefined if that cannot show it. @param {Tree} tree @param {string} mode */
export function converted(tree, mode, schema = {}, root = {}) {
  const value = unwrapped(tree);
  if (!hasParts(value)) return scalarAs(value, mode, schema, root);
  if (mode === "choice" && Array.isArray(value) && value.length === 1) return converted(value[0], mode, schema, root);
  return modesFor(value).includes(mode) ? value : undefined;
}
