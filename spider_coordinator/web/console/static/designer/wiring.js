// The edits that add, move, copy and delete a node, so that the arrows lead where the user sees them lead.
import { END, inwards, listsOf, outlineOf, usualWay, waysOf } from "./nodes.js";
import { applied, at, entries, text, unused } from "./tree.js";

/**
 * @typedef {import("./nodes.js").Node} Node
 * @typedef {import("./tree.js").Tree} Tree
 * @typedef {import("../diagram/arranging.js").Slot} Slot
 */

/**
 * Its arrows, and its usual way even if that is not drawn: a `fail` takes it again once it gets a condition.
 * @param {Node} node @returns {(import("../diagram/kinds.js").Way & {isHidden?: boolean})[]}
 */
function leadsOf(node) {
  const ways = waysOf(node);
  const isComplete = node.kind === "exclusive" || ways.some(({ way }) => way === "next");
  return isComplete ? ways : [...ways, { ...usualWay(node), isHidden: true }];
}

/** The way that a node goes on by itself: of a gateway, its fallback or else its last branch. @param {Node} node */
export function mainWay(node) {
  const ways = leadsOf(node);
  const [usual, branches] = [ways.find(({ way }) => way === "next"), ways.filter(({ way }) => typeof way === "number")];
  if (node.kind !== "exclusive" && !(usual.isHidden && branches.length)) return usual;
  const fallback = branches.find(({ path }) => at(node.tree, ...path, "when") === undefined);
  return fallback ?? branches.at(-1) ?? { way: 0, to: END, isHidden: false };
}

/** Knows where every arrow should lead, and writes a `next` only where the order of the nodes does not say so. */
class Rewiring {
  /** @type {import("./tree.js").Edit[]} */ edits = [];
  /** @type {Map<string, Map<string | number, string>>} */ leads = new Map();
  /** @type {Set<string>} The nodes whose usual way is written even if it is not drawn. */ attached = new Set();

  constructor(tree) {
    this.tree = tree;
    this.outline = outlineOf(tree);
    this.learn();
    this.firsts = new Map(listsOf(this.outline).map((list) => [list.key, list.nodes[0]?.key ?? END]));
  }

  learn() {
    for (const node of this.outline.nodes.values()) {
      if (!this.leads.has(node.key)) this.leads.set(node.key, new Map(leadsOf(node).map(({ way, to }) => [way, to])));
    }
  }

  make(...edits) {
    this.edits.push(...edits);
    this.tree = edits.reduce(applied, this.tree);
    this.outline = outlineOf(this.tree);
  }

  /** What led to the node leads to what followed it. @param {Node} node */
  detach(node) {
    const { to: main, isHidden } = mainWay(node);
    // Nothing follows a `fail`, unless it is all that cuts the next node off.
    const isReached = () =>
      node.list.nodes[0].key === main || node.list.nodes.some((each) => waysOf(each).some(({ to }) => to === main));
    const onwards = main === node.key || (isHidden && isReached()) ? END : main;
    for (const ways of [this.firsts, ...this.leads.values()]) {
      for (const [way, to] of ways) if (to === node.key) ways.set(way, onwards);
    }
  }

  /** @param {Slot} slot */
  target({ list, from, way }) {
    return from === null ? this.firsts.get(list) : this.leads.get(from).get(way);
  }

  /** Where in the file a node on this arrow belongs. @param {Slot} slot */
  place(slot) {
    const list = listsOf(this.outline).find(({ key }) => key === slot.list);
    const indexOf = (wanted) => list.nodes.findIndex(({ key }) => key === wanted);
    const [from, to] = [indexOf(slot.from), indexOf(this.target(slot))];
    return [...list.path, slot.from === null || slot.way === "next" ? from + 1 : to > from ? to : list.nodes.length];
  }

  /** @param {Slot} slot */
  attach(key, slot) {
    this.learn();
    const [node, target, ways] = [this.outline.nodes.get(key), this.target(slot), this.leads.get(key)];
    const near = new Set([END, ...node.list.nodes.map((each) => each.key)]);
    for (const [way, to] of ways) if (!near.has(to) || way === mainWay(node).way) ways.set(way, target);
    this.attached.add(key);
    if (slot.way === "next") this.attached.add(slot.from);
    if (slot.from === null) this.firsts.set(slot.list, key);
    else this.leads.get(slot.from).set(slot.way, key);
  }

  finish() {
    for (const [key, first] of this.firsts) {
      const list = this.outline.nodes.get(first)?.list;
      if (list?.key === key && list.nodes[0].key !== first) {
        this.make({ op: "move", origin: this.outline.nodes.get(first).path, path: [...list.path, 0] });
      }
    }
    const nodes = [...this.outline.nodes.values()];
    return [...this.edits, ...nodes.flatMap((node) => leadsOf(node).flatMap((way) => this.#mend(node, way)))];
  }

  /** @param {Node} node @param {ReturnType<typeof leadsOf>[0]} lead @returns {import("./tree.js").Edit[]} */
  #mend(node, { way, path: holder, to: written, isHidden }) {
    const to = this.leads.get(node.key)?.get(way) ?? written;
    // A node without a usable id cannot be named; the check already says so.
    if (to === written || to.startsWith("/")) return [];
    if (isHidden && !this.attached.has(node.key) && !text(node.tree, "next")) return [];
    const path = [...node.path, ...holder, "next"];
    const implied = way === "next" && to === (node.list.nodes[node.index + 1]?.key ?? END);
    return [implied ? { op: "remove", path } : { op: "set", path, value: to }];
  }
}

const taken = ({ nodes }) => new Set([END, "start", ...nodes.keys()]);

/** @param {Tree} root @param {Slot} slot @param {Tree} node Its id is made unique. */
export function adding(root, slot, node) {
  const wiring = new Rewiring(root);
  const key = unused(text(node, "id"), taken(wiring.outline));
  wiring.make({ op: "insert", path: wiring.place(slot), value: new Map(entries(node)).set("id", key) });
  const ways = leadsOf(wiring.outline.nodes.get(key));
  wiring.leads.set(key, new Map(ways.map(({ way }) => [way, wiring.target(slot)])));
  wiring.attach(key, slot);
  return { key, edits: wiring.finish() };
}

/** @param {Tree} root @param {Node} node */
export function deleting(root, node) {
  const wiring = new Rewiring(root);
  wiring.detach(node);
  wiring.make({ op: "remove", path: node.path });
  return wiring.finish();
}

/** Not onto an arrow of its own, nor inside itself. @param {Node} node @param {Slot} slot */
export const canMove = (node, slot) =>
  !node.key.startsWith("/") &&
  slot.from !== node.key &&
  !inwards(node).some((each) => each.lists.some(({ key }) => key === slot.list));

/** @param {Tree} root @param {Node} node @param {Slot} slot */
export function moving(root, node, slot) {
  const wiring = new Rewiring(root);
  if (!canMove(node, slot) || wiring.target(slot) === node.key) return [];
  wiring.detach(node);
  wiring.make({ op: "move", origin: node.path, path: wiring.place(slot) });
  wiring.attach(node.key, slot);
  return wiring.finish();
}

/** The copy, and every node in it, gets an id of its own. @param {Tree} root @param {Node} node @param {Slot} slot */
export function copying(root, node, slot) {
  const wiring = new Rewiring(root);
  const [path, ids, fresh] = [wiring.place(slot), taken(wiring.outline), new Map()];
  for (const each of inwards(node)) {
    fresh.set(each.key, unused(text(each.tree, "id") || "node", ids));
    ids.add(fresh.get(each.key));
  }
  const inCopy = (each) => [...path, ...each.path.slice(node.path.length)];
  const renamed = inwards(node).map((each) => ({
    op: "set",
    path: [...inCopy(each), "id"],
    value: fresh.get(each.key),
  }));
  wiring.make({ op: "copy", origin: node.path, path }, ...renamed);
  for (const each of inwards(node)) {
    wiring.leads.set(fresh.get(each.key), new Map(leadsOf(each).map(({ way, to }) => [way, fresh.get(to) ?? to])));
  }
  wiring.attach(fresh.get(node.key), slot);
  return { key: fresh.get(node.key), edits: wiring.finish() };
}
