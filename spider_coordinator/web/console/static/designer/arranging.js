// Gives every node and arrow its place. A list inside a node is laid out alone, and the node grows around it.
import { END, waysOf } from "./nodes.js";
import { CARD, Layouts } from "./stretches.js";

/**
 * @typedef {import("./nodes.js").Node} Node
 * @typedef {import("./nodes.js").List} List
 * @typedef {import("../layout.js").Place} Place
 * @typedef {{key: string, slot: import("./wiring.js").Slot, label: string, where: string, path: string, dx: number, dy: number, x: number, y: number}} Arrow
 * @typedef {{width: number, height: number, cards: (Place & {node: Node})[], events: (Place & {key: string, label: string})[], arrows: Arrow[]}} Picture
 */

const [START, MOST_LETTERS] = ["start", 22];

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
      const label = list.parent ? (name === "Start" ? list.name : "") : name;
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
        where: list.parent ? `first in ${list.name || list.parent.name}` : "after Start",
      },
      ...list.nodes.flatMap((node) =>
        waysOf(node).map((way) => ({ ...way, from: node.key, where: `after ${node.name}`, label: clipped(way.label) })),
      ),
    ].filter(({ to }) => sizes.has(to) && to !== START);
    const { width, height, places, routes } = this.#layouts.of(sizes, ways);
    /** @type {Picture} */
    const picture = {
      width,
      height,
      cards: [],
      events: [...events].map(([id, { label }]) => ({ ...places.get(id), key: `${list.key} ${id}`, label })),
      arrows: ways.map(({ from, way, label, where }, index) => ({
        ...{
          key: `${list.key} ${from} ${way}`,
          slot: { list: list.key, from: from === START ? null : from, way },
          label,
          where,
        },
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
