// The kinds of node that need no module, and what a new one of each looks like.
import { treeOf } from "./tree.js";

const [next, nodes] = ["end", []];

/** @type {Record<string, {title: string, help: string, id: string, keys: object}>} */
export const BLOCKS = {
  exclusive: {
    title: "Exclusive gateway",
    help: "Take one of several ways, by conditions",
    id: "decide",
    keys: { gateway: "exclusive", branches: [{ when: "", next }, { next }] },
  },
  parallel: {
    title: "Parallel gateway",
    help: "Do several things at once, and wait for all",
    id: "together",
    keys: { gateway: "parallel", branches: [{ nodes }, { nodes }] },
  },
  subprocess: {
    title: "Sub-process",
    help: "Group nodes, to loop, retry or fail as one",
    id: "group",
    keys: { subprocess: { nodes } },
  },
  form: { title: "Form", help: "Ask a person, and wait for the answer", id: "ask", keys: { form: {} } },
  wait: { title: "Wait", help: "Pause for a while, or until a time", id: "pause", keys: { wait: "1m" } },
  start_run: {
    title: "Start a run",
    help: "Start another process, and go on",
    id: "start_run",
    keys: { start_run: { process: "" } },
  },
};

export const newBlock = (kind) => treeOf({ id: BLOCKS[kind].id, name: BLOCKS[kind].title, ...BLOCKS[kind].keys });

export const newActivity = (module, major, name) =>
  treeOf({ id: name, name: module.activities[name].title, activity: `${module.name}/${name}@${major}` });
