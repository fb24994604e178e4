// The types that a parameter, a form's field or a table's column can be given, and changing from one to another.
import { converted } from "./conversions.js";
import { jsonOf } from "./json_text.js";
import { modesOf } from "./shapes.js";
import { applied, at, entries, isNull, items, same, text, treeOf } from "./tree.js";

/** @typedef {import("./controls.js").Spot} Spot */

const CHOICE = { type: "string", enum: ["One", "Other"] };
const ROW = { type: "object", properties: { name: { type: "string" } }, required: ["name"] };

/** @type {Record<string, {words: string, schema: any, inCell?: boolean}>} */
export const TYPES = {
  string: { words: "Text", schema: { type: "string" }, inCell: true },
  lines: { words: "Several lines", schema: { type: "string", contentMediaType: "text/plain" }, inCell: true },
  email: { words: "E-mail address", schema: { type: "string", format: "email" }, inCell: true },
  choice: { words: "Choice", schema: CHOICE, inCell: true },
  choices: { words: "Several choices", schema: { type: "array", items: CHOICE, uniqueItems: true } },
  integer: { words: "Whole number", schema: { type: "integer" }, inCell: true },
  number: { words: "Number", schema: { type: "number" }, inCell: true },
  boolean: { words: "Yes or no", schema: { type: "boolean" }, inCell: true },
  date: { words: "Date", schema: { type: "string", format: "date" }, inCell: true },
  "date-time": { words: "Date and time", schema: { type: "string", format: "date-time" }, inCell: true },
  file: { words: "File", schema: { type: "file" }, inCell: true },
  files: { words: "Several files", schema: { type: "array", items: { type: "file" } } },
  table: { words: "Table", schema: { type: "array", items: ROW } },
  array: { words: "List", schema: { type: "array" } },
  object: { words: "Object", schema: { type: "object" } },
  any: { words: "Anything", schema: {} },
};

const OF_ANY_TYPE = ["title", "description", "default"];
const BOUNDS = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"];
// The limits that still make sense after a change between two of these types.
const LIMITS = [
  { types: ["integer", "number"], keys: BOUNDS },
  { types: ["string", "lines", "email"], keys: ["minLength", "maxLength", "pattern"] },
  { types: ["choices", "files", "table", "array"], keys: ["minItems", "maxItems"] },
];

/** @param {Spot} spot */
export function typeOf(spot) {
  const [type, format] = [spot.at("type").text, spot.at("format").text];
  if (spot.at("enum").tree) return "choice";
  if (type === "array" && spot.at("items", "enum").tree) return "choices";
  if (type === "array" && spot.at("items", "type").text === "file") return "files";
  if (type === "array" && spot.at("items", "properties").tree) return "table";
  if (["date", "date-time", "email"].includes(format)) return format;
  return type === "string" && spot.at("contentMediaType").tree ? "lines" : type || "any";
}

/** What the controls need of a declared schema. A draft may have any error in it, so the rest is left out. */
export function schemaOf(tree) {
  const words = (part) => text(part) || undefined;
  const listOf = (read) => (part) => (Array.isArray(part) ? part.map(read) : undefined);
  const readers = {
    type: (part) => words(part) ?? items(part).map(words),
    format: words,
    title: words,
    const: jsonOf,
    enum: listOf(jsonOf),
    required: listOf(words),
    anyOf: listOf(schemaOf),
    oneOf: listOf(schemaOf),
    prefixItems: listOf(schemaOf),
    items: schemaOf,
    additionalProperties: (part) => (part instanceof Map ? schemaOf(part) : undefined),
    properties: (part) => Object.fromEntries([...entries(part)].map(([name, each]) => [name, schemaOf(each)])),
  };
  const known = [...entries(tree)].filter(([key]) => Object.hasOwn(readers, key));
  return Object.fromEntries(known.map(([key, part]) => [key, readers[key](part)]));
}

/** The schema that lists the choices, if the type has any. @param {Spot} spot */
export const chooserOf = (spot, type) => ({ choice: spot, choices: spot.at("items") })[type];

/** The default in the new type. One that cannot be converted stays, and the check says that it does not fit. */
function defaultFor(schema, usual) {
  if (usual === "" && text(schema, "type") !== "string") return treeOf(null);
  const json = schemaOf(schema);
  const [[mode, part]] = modesOf(json, {});
  return json.type && mode !== "expression" ? (converted(usual, mode, part) ?? usual) : usual;
}

/** What only made sense for the old type is set aside, and comes back with it. @param {Spot} spot */
export function retype(spot, type) {
  const [old, usual] = [typeOf(spot), spot.at("default").tree];
  const [from, to] = [chooserOf(spot, old), chooserOf(spot, type)];
  let schema = spot.recall(type) ?? treeOf(TYPES[type].schema);
  for (const key of from && to ? ["type", "enum"] : []) {
    const path = to.at(key).path.slice(spot.path.length);
    schema = applied(schema, { op: "set", path, value: from.at(key).tree });
  }
  const limits = LIMITS.find(({ types }) => types.includes(old) && types.includes(type))?.keys ?? [];
  const stays = (key) => OF_ANY_TYPE.includes(key) || limits.includes(key);
  const wanted = new Map([...entries(schema)].filter(([key]) => !stays(key)));
  if (usual !== undefined && !isNull(usual)) wanted.set("default", defaultFor(schema, usual));
  /** @type {import("./tree.js").Edit[]} */
  const sets = [...wanted]
    .filter(([key, value]) => !same(value, at(spot.tree, key)))
    .map(([key, value]) => ({ op: "set", path: spot.at(key).path, value }));
  /** @type {import("./tree.js").Edit[]} */
  const removals = spot.keys
    .filter((key) => !stays(key) && !wanted.has(key))
    .map((key) => ({ op: "remove", path: spot.at(key).path }));
  spot.setAside(old);
  spot.session.draft.edit([...sets, ...removals]);
}
