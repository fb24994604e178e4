// The controls for a list: tick boxes for choices, a table for objects, and a row for each item of any other.
import { adder, remover, tick } from "./controls.js";
import { choicesOf, columnsOf, titleOf } from "./shapes.js";
import { items, text } from "./tree.js";
import { h } from "../vendor/preact.module.js";

/**
 * @typedef {object} List
 * @property {import("./controls.js").Spot} spot
 * @property {string} label
 * @property {any} schema
 * @property {any} root
 * @property {(props: import("./values.js").Props) => import("preact").ComponentChild} value Draws a part's control.
 */

/** An item that is none of the choices gets a box too, so that it can be taken out. @param {List} list */
function ticks({ spot, label, schema, root }) {
  const [choices, held] = [choicesOf(schema.items, root), items(spot.tree)];
  const isHeld = (words) => held.some((each) => text(each) === words);
  const box = (words) =>
    tick(words, isHeld(words), (on) =>
      on ? spot.append(choices.get(words)) : spot.put(held.filter((each) => text(each) !== words)),
    );
  const all = new Set([...choices.keys(), ...held.map((each) => text(each))]);
  return h("div", { role: "group", "aria-label": label }, [...all].map(box));
}

/** @param {List} list */
function table({ spot, label, schema, root, value }) {
  const known = columnsOf(schema, root);
  const rows = items(spot.tree).map((_, index) => spot.at(index));
  const names = [...new Set([...known.keys(), ...rows.flatMap((row) => row.keys)])];
  const title = (name) => titleOf(name, known.get(name)?.schema);
  const row = (each, index) => {
    const cell = (name) =>
      value({ ...known.get(name), spot: each.at(name), label: `${title(name)} of ${label} ${index + 1}`, cell: true });
    return h(
      "tr",
      null,
      names.map((name) => h("td", { key: name }, cell(name))),
      h("td", { class: "bin" }, remover(each, `${label} ${index + 1}`)),
    );
  };
  const head = h(
    "tr",
    null,
    names.map((name) => h("th", { scope: "col" }, title(name))),
    h("td", { class: "bin" }),
  );
  return [
    rows.length > 0 &&
      h(
        "div",
        { class: "cells", style: { "--columns": names.length } },
        h("table", { "aria-label": label }, h("thead", null, head), h("tbody", null, rows.map(row))),
      ),
    adder(`Add to ${label}`, () => spot.append(new Map())),
  ];
}

/** @param {List} list */
function array({ spot, label, schema, value }) {
  const item = (_, index) => {
    const [part, name] = [spot.at(index), `${label} ${index + 1}`];
    const fitting = schema.prefixItems?.[index] ?? schema.items;
    return value({
      spot: part,
      label: name,
      schema: fitting,
      kept: true,
      head: `${index + 1}.`,
      tail: remover(part, name),
    });
  };
  return h(
    "div",
    { class: "inside" },
    items(spot.tree).map(item),
    adder(`Add to ${label}`, () => spot.append("")),
  );
}

export const LISTS = { ticks, table, array };
