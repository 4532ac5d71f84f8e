import { expect, test } from "vitest";
import { createRandom } from "@/testing/builders";
import {
  ALL_SIDES,
  addContext,
  type Box,
  fitBox,
  moveSides,
  type Point,
  toImagePoint,
  zoomAt,
} from "./geometry";

const IMAGE = { width: 4000, height: 3000 };
const VIEWPORT = { width: 700, height: 600 };
const random = createRandom(1);
const CASES = Array.from({ length: 200 }, () => {
  const [x, y] = [random() * 3500, random() * 2500];
  const box: Box = [x, y, x + 1 + random() * 499, y + 1 + random() * 499];
  const delta: Point = [(random() - 0.5) * 9000, (random() - 0.5) * 9000];
  return { box, delta };
});

test("a resized box is ordered and inside the image", () => {
  for (const { box, delta } of CASES) {
    const [x0, y0, x1, y1] = moveSides(box, [0, 3], delta, IMAGE);
    expect(
      Math.min(x0, y0, x1 - x0, y1 - y0, IMAGE.width - x1, IMAGE.height - y1),
    ).toBeGreaterThanOrEqual(0);
  }
});

test("a moved box keeps its size at the edge of the image", () => {
  for (const { box, delta } of CASES) {
    const [x0, y0, x1, y1] = moveSides(box, ALL_SIDES, delta, IMAGE);
    expect(x1 - x0).toBeCloseTo(box[2] - box[0]);
    expect(y1 - y0).toBeCloseTo(box[3] - box[1]);
  }
});

test("zooming to a box shows all of it", () => {
  for (const { box } of CASES) {
    const transform = fitBox(addContext(box, IMAGE), VIEWPORT);
    const [left, top] = toImagePoint(transform, [0, 0]);
    const [right, bottom] = toImagePoint(transform, [VIEWPORT.width, VIEWPORT.height]);
    expect(Math.min(box[0] - left, box[1] - top, right - box[2], bottom - box[3])).toBeGreaterThan(
      -1e-6,
    );
  }
});

test("zooming keeps the image point under the pointer", () => {
  for (const { box, delta } of CASES) {
    const transform = fitBox(box, VIEWPORT);
    const expected = toImagePoint(transform, delta).map((value) => expect.closeTo(value));
    expect(toImagePoint(zoomAt(transform, delta, random() * 4), delta)).toEqual(expected);
  }
});
