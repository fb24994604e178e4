// A value as JSON, and as an expression. Numbers keep their digits, and keys their order.
import { expressionIn } from "./nodes.js";
import { isNull, isPlain } from "./tree.js";

/** @typedef {import("./tree.js").Tree} Tree */

export const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
const TOKENS = /"(?:[^"\\]|\\.)*"|[[\]{}]|[^\s"[\]{},:]+/g;
const LONGEST_LINE = 44;

/** The index after the expression that starts here, or 0 if it is not closed. @param {string} typed */
function endOfExpression(typed, start) {
  let depth = 0;
  for (const { 0: token, index } of typed.slice(start).matchAll(/'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[{}]/g)) {
    depth += { "{": 1, "}": -1 }[token] ?? 0;
    if (!depth) return start + index + 1;
  }
  return 0;
}

/** People write `{"sku": ${sku}}`, where the file has the expression in quotes. @param {string} typed */
function withExpressionsQuoted(typed) {
  const bare = [...typed.matchAll(/"(?:[^"\\]|\\.)*"|\$\{/g)].find(([token]) => token === "${");
  const end = bare && endOfExpression(typed, bare.index);
  if (!end) return typed;
  const quoted = JSON.stringify(typed.slice(bare.index, end));
  return typed.slice(0, bare.index) + quoted + withExpressionsQuoted(typed.slice(end));
}

/** Undefined if it is not JSON, or has a key twice. @param {string} typed @returns {Tree | undefined} */
export function readJson(typed) {
  const json = withExpressionsQuoted(typed);
  const tokens = json.match(TOKENS)?.reverse();
  const next = () => {
    const token = tokens.pop();
    if (token !== "[" && token !== "{") return token.startsWith('"') ? JSON.parse(token) : { plain: token };
    const parts = [];
    while (!["]", "}"].includes(tokens.at(-1))) parts.push(token === "[" ? next() : [next(), next()]);
    tokens.pop();
    if (token === "[") return parts;
    const object = new Map(parts);
    if (object.size < parts.length) throw new SyntaxError("A key is there twice.");
    return object;
  };
  try {
    JSON.parse(json); // it checks the syntax, but would round numbers and reorder keys
    return next();
  } catch {
    return undefined;
  }
}

/** @param {import("./tree.js").Plain} tree */
function plainAsJson(tree) {
  if (isNull(tree)) return "null";
  if (/^(true|false|null)$/i.test(tree.plain)) return tree.plain.toLowerCase();
  return NUMBER.test(tree.plain) ? tree.plain : JSON.stringify(tree.plain);
}

/** On one line if that is short, or else indented. @param {Tree} tree @param {(text: string) => string} writeText */
export function writeJson(tree, writeText = JSON.stringify) {
  if (typeof tree === "string") return writeText(tree);
  if (isPlain(tree)) return plainAsJson(tree);
  const [open, close] = Array.isArray(tree) ? "[]" : "{}";
  const parts = Array.isArray(tree)
    ? tree.map((item) => writeJson(item, writeText))
    : [...tree].map(([key, part]) => `${JSON.stringify(key)}: ${writeJson(part, writeText)}`);
  const line = parts.join(", ");
  if (line.length <= LONGEST_LINE) return open + line + close;
  return `${open}\n  ${parts.join(",\n").replaceAll("\n", "\n  ")}\n${close}`;
}

/** `Dear ${name}` becomes `"Dear " + str(name)`. @param {string} template */
function textAsExpression(template) {
  const whole = expressionIn(template);
  if (whole !== undefined) return whole;
  const pieces = [];
  const addText = (words) => words && pieces.push(JSON.stringify(words.replaceAll("$${", () => "${")));
  let rest = template;
  for (;;) {
    const start = rest.search(/(?<!\$)\$\{/);
    const end = start >= 0 && endOfExpression(rest, start);
    if (!end) break;
    addText(rest.slice(0, start));
    pieces.push(`str(${rest.slice(start + 2, end - 1)})`);
    rest = rest.slice(end);
  }
  addText(rest);
  return pieces.join(" + ") || '""';
}

/** The expression, without its braces, that gives the same value. @param {Tree} tree */
export const writeExpression = (tree) => writeJson(tree, textAsExpression);

/** As a plain object. A number that would lose digits is text. @param {Tree} tree */
export function jsonOf(tree) {
  if (Array.isArray(tree)) return tree.map(jsonOf);
  if (tree instanceof Map) return Object.fromEntries([...tree].map(([key, part]) => [key, jsonOf(part)]));
  if (typeof tree === "string") return tree;
  const value = JSON.parse(plainAsJson(tree));
  return typeof value === "number" && String(value) !== tree.plain ? tree.plain : value;
}
