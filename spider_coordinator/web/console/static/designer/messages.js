// The settings of a message, which a wait, a `send` node and a trigger share.
import { textField, tick } from "./controls.js";
import { isTrue } from "./tree.js";
import { Value } from "./values.js";
import { h } from "../vendor/preact.module.js";

/** @typedef {import("./controls.js").Spot} Spot */

/** @param {Spot} spot */
export const address = (spot) => [
  textField(spot.at("message"), "Message name", { variables: spot.variables, kept: true }),
  textField(spot.at("key"), "Key", {
    variables: spot.variables,
    placeholder: "None",
    help: "What tells it from others of that name, such as an order's number.",
  }),
];

/** @param {Spot} spot */
export function sending(spot) {
  const [all, keep] = [spot.at("all"), spot.at("keep")];
  const sendToAll = (on) =>
    on
      ? spot.session.draft.edit([
          { op: "set", path: all.path, value: { plain: "true" } },
          { op: "remove", path: keep.path },
        ])
      : all.put(undefined);
  return [
    address(spot),
    h(Value, { spot: spot.at("value"), label: "Value" }),
    tick("Send it to all that wait now", isTrue(all.tree), sendToAll),
    (!isTrue(all.tree) || keep.tree !== undefined) &&
      textField(keep, "Keep for", {
        variables: spot.variables,
        placeholder: "1d",
        help: "If no node waits for it yet.",
      }),
  ];
}
