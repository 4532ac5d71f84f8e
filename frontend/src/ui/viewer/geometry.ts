import type { Size } from "@/hooks/useElementSize";

/** An xyxy box in image pixels. */
export type Box = [number, number, number, number];
export type Point = [number, number];

/** Maps image pixels to viewport pixels: `viewport = offset + scale * image`. */
export interface Transform {
  scale: number;
  left: number;
  top: number;
}

/** Indices into a `Box`. */
export const ALL_SIDES = [0, 1, 2, 3];
export const BOTTOM_RIGHT_SIDES = [2, 3];

const MIN_SCALE = 0.01;
const MAX_SCALE = 40;

export function clamp(value: number, minimum: number, maximum: number): number {
  return Math.min(Math.max(value, minimum), maximum);
}

export function fitBox([x0, y0, x1, y1]: Box, viewport: Size): Transform {
  const scale = Math.min(viewport.width / (x1 - x0), viewport.height / (y1 - y0));
  return {
    scale,
    left: (viewport.width - scale * (x0 + x1)) / 2,
    top: (viewport.height - scale * (y0 + y1)) / 2,
  };
}

/** Return `box` with enough surroundings to judge it. */
export function addContext([x0, y0, x1, y1]: Box, image: Size): Box {
  const margin = Math.max(x1 - x0, y1 - y0, image.width / 40);
  return [
    Math.max(x0 - margin, 0),
    Math.max(y0 - margin, 0),
    Math.min(x1 + margin, image.width),
    Math.min(y1 + margin, image.height),
  ];
}

/** Scale by `factor` around the viewport point `[x, y]`. */
export function zoomAt({ scale, left, top }: Transform, [x, y]: Point, factor: number): Transform {
  const ratio = clamp(scale * factor, MIN_SCALE, MAX_SCALE) / scale;
  return { scale: scale * ratio, left: x - (x - left) * ratio, top: y - (y - top) * ratio };
}

export function panBy({ scale, left, top }: Transform, [deltaX, deltaY]: Point): Transform {
  return { scale, left: left + deltaX, top: top + deltaY };
}

export function toImagePoint({ scale, left, top }: Transform, [x, y]: Point): Point {
  return [(x - left) / scale, (y - top) / scale];
}

/** Move the `sides` of `box`. The result is ordered and inside `image`. */
export function moveSides(box: Box, sides: number[], [deltaX, deltaY]: Point, image: Size): Box {
  const isTranslation = sides.length === ALL_SIDES.length;
  const offsetX = isTranslation ? clamp(deltaX, -box[0], image.width - box[2]) : deltaX;
  const offsetY = isTranslation ? clamp(deltaY, -box[1], image.height - box[3]) : deltaY;
  const [x0, y0, x1, y1] = box.map((value, side) => {
    const [offset, limit] = side % 2 === 0 ? [offsetX, image.width] : [offsetY, image.height];
    return clamp(sides.includes(side) ? value + offset : value, 0, limit);
  }) as Box;
  return [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
}

export function hasArea([x0, y0, x1, y1]: Box): boolean {
  return x1 - x0 >= 1 && y1 - y0 >= 1;
}
