// What a run lays over the diagram of its process: statuses, rounds, reasons and the path that it took.
import { END } from "./kinds.js";

/**
 * @typedef {import("./outline.js").Node} Node
 * @typedef {{id: string, status: string | null, excused: boolean, key: string, visits: Record<string, number>}} Visited
 * @typedef {{source: string, target: string, on_error: boolean, taken: boolean}} Move
 */

const TONES = {
  Succeeded: "good",
  Failed: "bad",
  Running: "busy",
  "Running with errors": "warning",
  Aborted: "neutral",
};
const MOST_URGENT_FIRST = ["bad", "waiting", "busy"];

/** @param {Visited} visited */
const toneOf = ({ status, excused }) => (excused && status === "Failed" ? "warning" : (TONES[status] ?? "waiting"));

/** @param {Visited} visited */
function roundsOf({ status, visits }) {
  const counts = Object.entries(visits).toSorted();
  if (counts.reduce((sum, [, count]) => sum + count, 0) < 2) return "";
  if (counts.length === 1 && counts[0][0] === status) return `${counts[0][1].toLocaleString("en")} times`;
  return counts.map(([each, count]) => `${count.toLocaleString("en")} ${each.toLowerCase()}`).join(", ");
}

/** In the API, a node with others inside it is left from a join called ID/end. @param {Move} move */
const wayOf = ({ source, target, on_error }) =>
  `${source.replace(/\/end$/, "")} ${target.endsWith("/end") ? END : target} ${on_error}`;

export class Progress {
  /**
   * @param {import("./outline.js").Outline} outline
   * @param {{nodes: Visited[], arrows: Move[]}} diagram The API's diagram of the run.
   * @param {Record<string, string>} notes Why a node waits or has failed, by its id.
   * @param {string} address Of the run's nodes in the console.
   */
  constructor(outline, { nodes, arrows }, notes, address) {
    this.outline = outline;
    this.visited = new Map(nodes.filter(({ status }) => status).map((each) => [each.id, each]));
    this.ways = new Set(arrows.filter(({ source, target, taken }) => taken && target !== `${source}/end`).map(wayOf));
    this.lists = new Map([...outline.nodes.values()].flatMap(({ lists }) => lists.map((each) => [each.key, each])));
    this.notes = new Map(Object.entries(notes));
    this.address = address;
  }

  /** @param {Node} node @returns {import("./cards.js").Look} */
  lookOf = ({ key }) => {
    const visited = this.visited.get(key);
    if (!visited) return { classes: "unvisited" };
    const [tone, href] = [toneOf(visited), `${this.address}/${visited.key}`];
    const more = [roundsOf(visited), visited.excused ? "does not count" : this.notes.get(key)];
    const state = [visited.status, ...more].filter(Boolean).join(" · ");
    return {
      tag: "a",
      attributes: { href, "hx-get": href, "hx-target": "#drawer" },
      classes: tone,
      badge: { icon: tone },
      state,
      isLong: state.length > 24,
    };
  };

  /** @param {import("./arranging.js").Arrow} arrow */
  isTaken = ({ slot: { list, from, way }, to }) => {
    if (from !== null) return this.ways.has(`${from} ${to} ${way === "error"}`);
    // An empty list has no node to show that the run went through it.
    const around = this.lists.get(list)?.parent;
    return to === END && around ? this.visited.get(around.key)?.status === "Succeeded" : this.visited.has(to);
  };

  /** The node that somebody who opens the page is most likely looking for. */
  get mostUrgent() {
    // A node with others inside it mostly has its status from one of them.
    const visited = [...this.outline.nodes.values()].filter(({ key }) => this.visited.has(key));
    const innerFirst = visited.toSorted((one, other) => Math.sign(one.lists.length) - Math.sign(other.lists.length));
    const first = (tone) => innerFirst.find(({ key }) => toneOf(this.visited.get(key)) === tone);
    return MOST_URGENT_FIRST.map(first).find(Boolean);
  }
}
