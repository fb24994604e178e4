// Which controls a JSON Schema allows, and which of them a value is in.
import { expressionIn } from "./nodes.js";
import { isNull, isPlain, text } from "./tree.js";

export const MODES = {
  named: "By name",
  choice: "Choice",
  string: "Text",
  date: "Date",
  number: "Number",
  boolean: "Yes or no",
  array: "List",
  object: "Object",
  null: "Nothing",
  expression: "Expression",
};
const ANY = ["string", "number", "boolean", "array", "object", "null"];

/** The plain schemas that a value may fit, with references and unions resolved. */
function alternatives(schema, root, depth = 0) {
  if (!schema || typeof schema !== "object" || depth > 8) return [{}];
  if (schema.$ref) return alternatives(root.$defs?.[schema.$ref.split("/").at(-1)], root, depth + 1);
  const members = schema.anyOf ?? schema.oneOf;
  return members
    ? members
        .slice(0, 20)
        .flatMap((each) => alternatives(each, root, depth + 1))
        .slice(0, 20)
    : [schema];
}

function modesOfOne(schema) {
  if (schema["x-spider"]) return schema["x-spider"] === "file" ? [] : ["named"];
  if (schema.enum || "const" in schema) return ["choice"];
  const mode = (type) =>
    type === "integer" || schema.format === "decimal" ? "number" : schema.format === "date" ? "date" : type;
  return schema.type
    ? [schema.type]
        .flat()
        .filter((type) => type !== "null")
        .map(mode)
    : ANY;
}

/** Each mode with the schema that allows it. The first is the one to start with. @returns {Map<string, any>} */
export function modesOf(schema, root) {
  const modes = new Map();
  for (const each of alternatives(schema, root)) {
    for (const mode of modesOfOne(each)) if (!modes.has(mode)) modes.set(mode, each);
  }
  return modes.set("expression", {});
}

/** The modes that could show a value, the most fitting first. @param {import("./tree.js").Tree} tree */
export function modesFor(tree) {
  if (Array.isArray(tree)) return ["array"];
  if (tree instanceof Map) return ["object"];
  if (isNull(tree)) return ["null"];
  if (expressionIn(text(tree)) !== undefined) return ["expression"];
  if (text(tree).includes("${")) return ["string"];
  const date = /^\d{4}-\d\d-\d\d$/.test(text(tree)) ? ["date"] : [];
  if (!isPlain(tree)) return ["named", "choice", ...date, "string", "number"];
  if (/^(Null|NULL)$/.test(tree.plain)) return ["named", "choice", "null", "string"];
  if (/^(true|True|TRUE|false|False|FALSE)$/.test(tree.plain)) return ["named", "choice", "boolean", "string"];
  if (/^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/.test(tree.plain)) return ["named", "choice", "number", "string"];
  return ["named", "choice", "string", /\d/.test(tree.plain) ? "number" : "boolean"];
}

/** The words for a property: its title, or else its name. */
export const titleOf = (name, schema) =>
  schema?.title ?? name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
