// Gives every node and arrow its place. A list inside a node is laid out alone, and the node grows around it.
import { END } from "./kinds.js";
import { START, waysOf } from "./outline.js";
import { CARD, Layouts } from "./stretches.js";

/**
 * @typedef {import("./outline.js").List} List
 * @typedef {import("./layout.js").Place} Place
 * @typedef {Place & {node: import("./outline.js").Node}} Card
 * @typedef {Place & {key: string, label: string, isUndo: boolean}} Event The start or the end of a list.
 * @typedef {{list: string, from: string | null, way: string | number}} Slot An arrow; from null, the list's first.
 * @typedef {{key: string, slot: Slot, to: string, ends: string[]}} Link `ends` has the keys of any events at its ends.
 * @typedef {{label: string, title: string, where: string}} Words A label, the same in full, and the arrow's place.
 * @typedef {Link & Words & import("./stretches.js").Route} Arrow
 * @typedef {{width: number, height: number, cards: Card[], events: Event[], arrows: Arrow[]}} Picture
 */

const MOST_LETTERS = 22;

export class Arranger {
  #layouts = new Layouts();

  /** @param {List} top @returns {Picture} */
  arrange(top) {
    this.#layouts.age();
    return this.#list(top);
  }

  /** @param {List} list @returns {Picture} */
  #list(list) {
    const inner = new Map(list.nodes.map((node) => [node.key, node.lists.map((each) => this.#list(each))]));
    const event = (name) => {
      const label = list.parent ? (name === "Start" ? heading(list) : "") : name;
      return { label, width: label ? Math.min(30 + label.length * 7, CARD.width) : 10, height: label ? 26 : 10 };
    };
    const events = new Map([
      [START, event("Start")],
      [END, event("End")],
    ]);
    const sizes = new Map([
      [START, events.get(START)],
      ...list.nodes.map(({ key }) => /** @type {const} */ ([key, sizeAround(inner.get(key))])),
      [END, events.get(END)],
    ]);
    const ways = [
      {
        from: START,
        way: "next",
        to: list.nodes[0]?.key ?? END,
        label: "",
        title: "",
        where: list.parent ? `first in ${nameOf(list)}` : "after Start",
      },
      ...list.nodes.flatMap((node) =>
        waysOf(node).map((way) => ({
          ...way,
          from: node.key,
          where: `after ${node.name}`,
          title: way.label,
          label: clipped(way.label),
        })),
      ),
    ].filter(({ to }) => sizes.has(to) && to !== START);
    // An end that no arrow reaches would float beside the start.
    if (!ways.some(({ to }) => to === END)) for (const each of [events, sizes]) each.delete(END);
    const { width, height, places, routes } = this.#layouts.of(sizes, ways);
    /** @type {Picture} */
    const picture = {
      width,
      height,
      cards: [],
      events: [...events].map(([id, { label }]) => ({
        ...places.get(id),
        key: `${list.key} ${id}`,
        label,
        isUndo: Boolean(list.isUndo),
      })),
      arrows: ways.map(({ from, way, to, label, title, where }, index) => ({
        key: `${list.key} ${from} ${way}`,
        slot: { list: list.key, from: from === START ? null : from, way },
        to,
        ends: [from, to].filter((id) => events.has(id)).map((id) => `${list.key} ${id}`),
        label,
        title,
        where,
        ...routes[index],
      })),
    };
    for (const node of list.nodes) {
      const place = places.get(node.key);
      picture.cards.push({ ...place, node });
      let x = place.x + (place.width - breadth(inner.get(node.key))) / 2;
      for (const part of inner.get(node.key)) {
        draw(picture, part, x, place.y + CARD.height);
        x += part.width;
      }
    }
    return picture;
  }
}

/** @param {List} list */
const heading = ({ name, when }) => (when ? `${name}, if ${when}` : name);
/** @param {List} list */
const nameOf = ({ name, parent, isUndo }) => (isUndo ? `the undo of ${parent.name}` : name || parent.name);
const clipped = (label) => (label.length > MOST_LETTERS ? `${label.slice(0, MOST_LETTERS - 1)}…` : label);
const breadth = (pictures) => pictures.reduce((sum, { width }) => sum + width, 0);

function sizeAround(pictures) {
  if (!pictures.length) return CARD;
  return {
    width: Math.max(CARD.width, breadth(pictures)),
    height: CARD.height + Math.max(...pictures.map(({ height }) => height)),
  };
}

/** @param {Picture} picture @param {Picture} part */
function draw(picture, part, dx, dy) {
  const moved = (each) => ({ ...each, x: each.x + dx, y: each.y + dy });
  picture.cards.push(...part.cards.map(moved));
  picture.events.push(...part.events.map(moved));
  picture.arrows.push(...part.arrows.map((each) => ({ ...moved(each), dx: each.dx + dx, dy: each.dy + dy })));
}
