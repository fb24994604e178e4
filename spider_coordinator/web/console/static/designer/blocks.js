// The new nodes that the Activities list offers.
import { KINDS } from "../diagram/kinds.js";
import { treeOf } from "./tree.js";

/** The kinds that need no module. */
export const BLOCKS = Object.fromEntries(
  Object.entries(KINDS)
    .filter(([, { block }]) => block)
    .map(([kind, { title, block }]) => [kind, { title, ...block }]),
);

export const newBlock = (kind) => treeOf({ id: BLOCKS[kind].id, name: BLOCKS[kind].title, ...BLOCKS[kind].keys });

export const newActivity = (module, major, name) =>
  treeOf({ id: name, name: module.activities[name].title, activity: `${module.name}/${name}@${major}` });
