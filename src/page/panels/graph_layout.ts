// Places the nodes of the graph of waits in columns, so that most arrows point to the right.
import type { GraphLink, Links } from "../types";

export const NODE = { width: 176, height: 46 };
const GAP = { x: 84, y: 26 };
const MARGIN = 14;

export interface Point {
  x: number;
  y: number;
}

// Links are taken in their order of importance. One that would close a circle is left to point back.
function columnsOf({ nodes, links }: Links): number[] {
  const forward: GraphLink[] = [];
  const reaches = (from: number, to: number): boolean =>
    from === to || forward.some(({ waiter, ender }) => waiter === from && reaches(ender, to));
  for (const link of links) if (!reaches(link.ender, link.waiter)) forward.push(link);
  const columnOf = (node: number): number =>
    Math.max(0, ...forward.filter(({ ender }) => ender === node).map(({ waiter }) => columnOf(waiter) + 1));
  return nodes.map((_, node) => columnOf(node));
}

// Returns the top left corner of each node. A node goes below the arrows that pass over its column.
export function placeNodes(graph: Links): Point[] {
  const columns = columnsOf(graph);
  const filled: number[] = [];
  const isPassed = (column: number): boolean =>
    graph.links.some(
      ({ waiter, ender }) => (columns[waiter] ?? 0) < column && column < (columns[ender] ?? 0),
    );
  return columns.map((column) => {
    const row = filled[column] ?? Number(isPassed(column));
    filled[column] = row + 1;
    return { x: MARGIN + column * (NODE.width + GAP.x), y: MARGIN + row * (NODE.height + GAP.y) };
  });
}

// The four points of a Bézier curve. `shift` keeps two arrows between the same nodes apart.
export function curveBetween(from: Point, to: Point, shift: number): [Point, Point, Point, Point] {
  if (from.x < to.x) {
    const start = { x: from.x + NODE.width, y: from.y + NODE.height / 2 + shift };
    const end = { x: to.x, y: to.y + NODE.height / 2 + shift };
    // A long arrow goes through the top row, which is free in the columns that it passes.
    const y = MARGIN + NODE.height / 4 + shift;
    if (end.x - start.x > GAP.x) return [start, { x: start.x + GAP.x, y }, { x: end.x - GAP.x, y }, end];
    return [start, { x: end.x - GAP.x / 2, y: start.y }, { x: end.x - GAP.x / 2, y: end.y }, end];
  }
  const start = { x: from.x + NODE.width / 4 + shift, y: from.y + NODE.height };
  const end = { x: to.x + (3 * NODE.width) / 4 + shift, y: to.y + NODE.height };
  const y = Math.max(start.y, end.y) + GAP.y + shift;
  return [start, { x: start.x, y }, { x: end.x, y }, end];
}
