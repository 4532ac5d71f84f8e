// Polygons whose vertices are fractions of the frame's width and height.

import { clamp, type Point } from "@/ui/viewer/geometry";

export const MIN_VERTEX_COUNT = 3;
export const MAX_VERTEX_COUNT = 200;

export function clampToFrame(point: Point): Point {
  return point.map((value) => Number(clamp(value, 0, 1).toFixed(4))) as Point;
}

/** Move the vertex at `index`, or without one the whole polygon, as far as the frame allows. */
export function moveVertices(points: Point[], [deltaX, deltaY]: Point, index?: number): Point[] {
  const isMoved = (_: Point, other: number) => index === undefined || other === index;
  function limitDelta(delta: number, axis: 0 | 1): number {
    const values = points.filter(isMoved).map((point) => point[axis]);
    return clamp(delta, -Math.min(...values), 1 - Math.max(...values));
  }
  const [x, y] = [limitDelta(deltaX, 0), limitDelta(deltaY, 1)];
  return points.map((point, other) =>
    isMoved(point, other) ? clampToFrame([point[0] + x, point[1] + y]) : point,
  );
}

/** Return the midpoint of the edge that starts at `index`. */
export function computeMidpoint(points: Point[], index: number): Point {
  const [x0, y0] = points[index] as Point;
  const [x1, y1] = points[(index + 1) % points.length] as Point;
  return clampToFrame([(x0 + x1) / 2, (y0 + y1) / 2]);
}

export function splitEdge(points: Point[], index: number): Point[] {
  return points.toSpliced(index + 1, 0, computeMidpoint(points, index));
}
