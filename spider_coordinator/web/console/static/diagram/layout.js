// Places boxes and the arrows between them, from top to bottom.
import { Graph, layout } from "../vendor/dagre.esm.js";

/**
 * @typedef {{id: string, width: number, height: number}} Box
 * @typedef {{from: string, to: string, labelWidth: number}} Arrow
 * @typedef {{x: number, y: number}} Point
 * @typedef {Point & {width: number, height: number}} Place From its top left corner.
 */

/**
 * @param {{boxes: Box[], arrows: Arrow[]}} diagram
 * @returns {{width: number, height: number, places: Map<string, Place>, routes: {path: string, middle: Point}[]}}
 *   A place for each box, and a route for each arrow, in their order. `path` is for an SVG path's `d`.
 */
export function layOut({ boxes, arrows }) {
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ nodesep: 36, ranksep: 30, edgesep: 24, marginx: 20, marginy: 20 });
  for (const { id, width, height } of boxes) graph.setNode(id, { width, height });
  for (const [index, { from, to, labelWidth }] of arrows.entries()) {
    graph.setEdge(from, to, { width: labelWidth, height: 20, labelpos: "c" }, String(index));
  }
  layout(graph);
  const places = new Map(
    boxes.map(({ id }) => {
      const { x, y, width, height } = graph.node(id);
      return [id, { x: x - width / 2, y: y - height / 2, width, height }];
    }),
  );
  const routes = arrows.map(({ from, to }, index) => {
    const { points, x, y } = graph.edge(from, to, String(index));
    return { path: rounded(points), middle: { x, y } };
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
