// What a run lays over the diagram of its process: statuses, rounds, reasons and the path that it took.
import { END } from "./kinds.js";

/**
 * @typedef {import("./outline.js").Node} Node
 * @typedef {object} Visited A node of the API's diagram.
 * @property {string} id
 * @property {string} key
 * @property {string | null} status
 * @property {boolean} excused
 * @property {boolean} skipped
 * @property {string | null} skipped_by
 * @property {boolean} lost
 * @property {Record<string, number>} visits
 * @property {number} skips
 * @property {string | null} called_run
 *
 * @typedef {{source: string, target: string, branch: number | null, handler: number | null, taken: boolean}} Move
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
function toneOf({ status, excused, skipped, lost }) {
  if (skipped || lost) return "neutral";
  return excused && status === "Failed" ? "warning" : (TONES[status] ?? "waiting");
}

/** @param {Visited} visited */
function roundsOf({ status, visits, skipped, skips }) {
  const all = { ...visits, Succeeded: (visits.Succeeded ?? 0) - skips, Skipped: skips };
  const counts = Object.entries(all)
    .filter(([, count]) => count)
    .toSorted();
  if (counts.reduce((sum, [, count]) => sum + count, 0) < (skips && !skipped ? 1 : 2)) return "";
  if (counts.length === 1 && counts[0][0] === (skipped ? "Skipped" : status))
    return `${counts[0][1].toLocaleString("en")} times`;
  return counts.map(([each, count]) => `${count.toLocaleString("en")} ${each.toLowerCase()}`).join(", ");
}

/** In the API, a node with others inside it is left from a join called ID/end. @param {Move} move */
function wayOf({ source, target, branch, handler }) {
  const way = handler === null ? (branch ?? "next") : `error ${handler}`;
  return `${source.replace(/\/end$/, "")} ${target.endsWith("/end") ? END : target} ${way}`;
}

export class Progress {
  /**
   * @param {import("./outline.js").Outline} outline
   * @param {{nodes: Visited[], arrows: Move[]}} diagram The API's diagram of the run.
   * @param {Record<string, string>} notes Why a node waits or has failed, by its id.
   * @param {string} place The console's address for the organization and environment.
   * @param {string} run The run's id.
   */
  constructor(outline, { nodes, arrows }, notes, place, run) {
    this.outline = outline;
    this.visited = new Map(nodes.filter(({ status }) => status).map((each) => [each.id, each]));
    this.ways = new Set(arrows.filter(({ source, target, taken }) => taken && target !== `${source}/end`).map(wayOf));
    this.lists = new Map([...outline.nodes.values()].flatMap(({ lists }) => lists.map((each) => [each.key, each])));
    this.notes = new Map(Object.entries(notes));
    this.place = place;
    this.run = run;
  }

  /** @param {Visited} visited */
  #remarkOn({ id, key, status, excused, lost, skipped_by: user }) {
    const undo = this.visited.get(`${id}/undo`);
    // A node that has run again since then is no longer undone.
    if (undo?.status === "Succeeded" && Number(undo.key) > Number(key)) return "undone";
    if (lost) return "lost the race";
    if (user) return `skipped by ${user}`;
    return excused && status === "Failed" ? "does not count" : this.notes.get(id);
  }

  /** @param {Node} node @returns {import("./cards.js").Look} */
  lookOf = ({ key, name }) => {
    const visited = this.visited.get(key);
    if (!visited) return { classes: "unvisited" };
    const [tone, href] = [toneOf(visited), `${this.place}/runs/${this.run}/nodes/${visited.key}`];
    const more = [roundsOf(visited), this.#remarkOn(visited)];
    const state = [visited.skipped ? "Skipped" : visited.status, ...more].filter(Boolean).join(" · ");
    return {
      tag: "a",
      attributes: { href, "hx-get": href, "hx-target": "#drawer" },
      classes: `${tone} ${visited.skipped || visited.lost ? "dimmed" : ""}`,
      badge: { icon: tone },
      link: visited.called_run && {
        href: `${this.place}/runs/${visited.called_run}/process`,
        label: `Open the run that ${name} called`,
      },
      state,
      isLong: state.length > 24,
    };
  };

  /** @param {import("./arranging.js").Arrow} arrow */
  isTaken = ({ slot: { list, from, way }, to }) => {
    if (from !== null) return this.ways.has(`${from} ${to} ${way}`);
    // An empty list has no node to show that the run went through it.
    const around = this.lists.get(list)?.parent;
    return to === END && around ? this.visited.get(around.key)?.status === "Succeeded" : this.visited.has(to);
  };

  /** @param {import("./arranging.js").Arrow} arrow */
  isLost = ({ slot: { from }, to }) => Boolean(this.visited.get(from ?? to)?.lost);

  /** The node that somebody who opens the page is most likely looking for. */
  get mostUrgent() {
    // A node with others inside it mostly has its status from one of them.
    const visited = [...this.outline.nodes.values()].filter(({ key }) => this.visited.has(key));
    const innerFirst = visited.toSorted((one, other) => Math.sign(one.lists.length) - Math.sign(other.lists.length));
    const first = (tone) => innerFirst.find(({ key }) => toneOf(this.visited.get(key)) === tone);
    return MOST_URGENT_FIRST.map(first).find(Boolean);
  }
}
