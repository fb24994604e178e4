// Lays out a process's diagram. It draws nothing, and knows nothing of runs.
import { Graph, layout } from "./vendor/dagre.esm.js";

/**
 * @typedef {{id: string, width: number, height: number, frame?: string | null}} Box `frame` is the one that it is in.
 * @typedef {{id: string, frame?: string | null}} Frame A border around boxes. No arrow may start or end at one.
 * @typedef {{from: string, to: string, labelWidth?: number}} Arrow
 * @typedef {{x: number, y: number}} Point
 * @typedef {Point & {width: number, height: number}} Place From its top left corner.
 */

/**
 * @param {{boxes: Box[], arrows: Arrow[], frames?: Frame[], direction?: "TB" | "LR"}} diagram
 * @returns {{width: number, height: number, places: Map<string, Place>, routes: {path: string, middle: Point}[]}}
 *   A place for each box and frame, and a route for each arrow, in their order. `path` is for an SVG path's `d`.
 */
export function layOut({ boxes, arrows, frames = [], direction = "TB" }) {
  const graph = new Graph({ multigraph: true, compound: frames.length > 0 });
  graph.setGraph({ rankdir: direction, nodesep: 36, ranksep: 30, edgesep: 24, marginx: 20, marginy: 20 });
  // dagre keeps ids as the keys of plain objects, where one such as `constructor` is taken.
  const key = (id) => `n:${id}`;
  for (const { id } of frames) graph.setNode(key(id), {});
  for (const { id, width, height } of boxes) graph.setNode(key(id), { width, height });
  for (const { id, frame } of [...frames, ...boxes]) if (frame) graph.setParent(key(id), key(frame));
  arrows.forEach(({ from, to, labelWidth }, index) => {
    const label = labelWidth ? { width: labelWidth, height: 20, labelpos: "c" } : {};
    graph.setEdge(key(from), key(to), label, String(index));
  });
  layout(graph);
  const places = new Map(
    [...frames, ...boxes].map(({ id }) => {
      const { x, y, width, height } = graph.node(key(id));
      return [id, { x: x - width / 2, y: y - height / 2, width, height }];
    }),
  );
  const routes = arrows.map(({ from, to }, index) => {
    const { points, x, y } = graph.edge(key(from), key(to), String(index));
    return { path: rounded(points), middle: x === undefined ? points[points.length >> 1] : { x, y } };
  });
  return { width: graph.graph().width, height: graph.graph().height, places, routes };
}

/** @param {Point[]} points */
function rounded(points) {
  const last = points.at(-1);
  const bends = points.slice(1, -1).map((point, index) => {
    const [before, after] = [points[index], points[index + 2]];
    return `L${(before.x + point.x) / 2} ${(before.y + point.y) / 2}Q${point.x} ${point.y} ${(point.x + after.x) / 2} ${(point.y + after.y) / 2}`;
  });
  return `M${points[0].x} ${points[0].y}${bends.join("")}L${last.x} ${last.y}`;
}
