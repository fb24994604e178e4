// Lays out one list of nodes. A general layout of hundreds takes too long for each edit, so the list is cut into
// stretches that only one arrow joins, and a stretch is laid out again only when its shape is new.
import { layOut } from "./layout.js";

/**
 * @typedef {{from: string, to: string, label: string}} Way
 * @typedef {{path: string, dx: number, dy: number, x: number, y: number}} Route A path, its shift, and its middle.
 */

export const CARD = { width: 232, height: 60 };
const [GAP, MARGIN, PLUS, LETTER] = [50, 20, 22, 6.6];

export class Layouts {
  #known = new Map();
  #earlier = new Map();

  /** Forgets the shapes that were not asked for since the last time. */
  age() {
    [this.#earlier, this.#known] = [this.#known, new Map()];
  }

  /** @param {Map<string, {width: number, height: number}>} sizes In the list's order. @param {Way[]} ways */
  of(sizes, ways) {
    const outs = Map.groupBy(ways, ({ from }) => from);
    const [places, routes] = [new Map(), new Map()];
    let [middle, height, left, right] = [0, 0, 0, 0];
    for (const ids of stretchesOf([...sizes.keys()], ways)) {
      const own = new Map(ids.map((id) => [id, sizes.get(id)]));
      const inner = ids.flatMap((id) => outs.get(id) ?? []).filter(({ to }) => own.has(to));
      const laid = this.#stretch(own, inner);
      const [dx, dy] = [middle - centre(laid.places.get(ids[0])), height && height + GAP - 2 * MARGIN];
      for (const [id, place] of laid.places) places.set(id, { ...place, x: place.x + dx, y: place.y + dy });
      for (const [way, { path, middle: at }] of laid.routes)
        routes.set(way, { path, dx, dy, x: at.x + dx, y: at.y + dy });
      [middle, height] = [centre(places.get(ids.at(-1))), dy + laid.height];
      [left, right] = [Math.min(left, dx), Math.max(right, dx + laid.width)];
    }
    const all = ways.map((way) => routes.get(way) ?? straightDown(places.get(way.from), places.get(way.to)));
    for (const place of places.values()) place.x -= left;
    return {
      width: right - left,
      height,
      places,
      routes: all.map((each) => ({ ...each, dx: each.dx - left, x: each.x - left })),
    };
  }

  /** The inside of a straight row of cards is laid out as one box. */
  #stretch(sizes, ways) {
    const rows = straightRows(sizes, ways);
    const rowOf = new Map(rows.flatMap((row) => row.map((id) => [id, row])));
    const box = (id) => rowOf.get(id)?.[0] ?? id;
    const shown = ways.filter(({ from, to }) => !(rowOf.has(from) && rowOf.has(to)));
    const ids = [...sizes.keys()].filter((id) => box(id) === id);
    const numbers = new Map(ids.map((id, index) => [id, String(index)]));
    const diagram = {
      boxes: ids.map((id) => ({
        id: numbers.get(id),
        width: sizes.get(id).width,
        height: rowOf.has(id) ? rowOf.get(id).length * (CARD.height + GAP) - GAP : sizes.get(id).height,
      })),
      arrows: shown.map(({ from, to, label }) => ({
        from: numbers.get(box(from)),
        to: numbers.get(box(to)),
        labelWidth: PLUS + (label ? 14 + label.length * LETTER : 0),
      })),
    };
    const shape = JSON.stringify(diagram);
    const laid = this.#known.get(shape) ?? this.#earlier.get(shape) ?? layOut(diagram);
    this.#known.set(shape, laid);
    const places = new Map(ids.map((id) => [id, laid.places.get(numbers.get(id))]));
    for (const row of rows) {
      const { x, y } = places.get(row[0]);
      for (const [index, id] of row.entries()) places.set(id, { ...CARD, x, y: y + index * (CARD.height + GAP) });
    }
    return { ...laid, places, routes: new Map(shown.map((way, index) => [way, laid.routes[index]])) };
  }
}

/** Cuts wherever all that passes between two neighbours is one plain arrow, from the one to the other. */
function stretchesOf(ids, ways) {
  const indexes = new Map(ids.map((id, index) => [id, index]));
  const [opened, plain] = [ids.map(() => 0), new Set()];
  for (const { from, to, label } of ways) {
    const [one, other] = [indexes.get(from), indexes.get(to)];
    opened[Math.min(one, other)]++;
    opened[Math.max(one, other)]--;
    if (other === one + 1 && !label) plain.add(one);
  }
  const stretches = [[]];
  let passing = 0;
  for (const [index, id] of ids.entries()) {
    stretches.at(-1).push(id);
    passing += opened[index];
    if (passing === 1 && plain.has(index)) stretches.push([]);
  }
  return stretches;
}

/** The runs of cards that have one plain arrow in and one out, both joining them to their neighbours alone. */
function straightRows(sizes, ways) {
  const [ins, outs] = [Map.groupBy(ways, ({ to }) => to), Map.groupBy(ways, ({ from }) => from)];
  const ids = [...sizes.keys()];
  const linked = (index) => {
    const [out, ...others] = outs.get(ids[index]) ?? [];
    return out && out.to === ids[index + 1] && !out.label && !others.length && ins.get(out.to).length === 1;
  };
  const rows = [[]];
  for (const [index, id] of ids.entries()) {
    if (sizes.get(id) === CARD && linked(index - 1) && linked(index)) rows.at(-1).push(id);
    else rows.push([]);
  }
  return rows.filter((row) => row.length > 1);
}

const centre = ({ x, width }) => x + width / 2;

/** @returns {Route} */
function straightDown(from, to) {
  const [dx, dy] = [centre(from), from.y + from.height];
  return { path: `M0 0v${to.y - dy}`, dx, dy, x: dx, y: to.y - GAP / 2 };
}
