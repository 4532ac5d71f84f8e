import { expect, test } from "vitest";
import type { Point } from "@/ui/viewer/geometry";
import { moveVertices, splitEdge } from "./polygon";

const TRIANGLE: Point[] = [
  [0.2, 0.2],
  [0.6, 0.2],
  [0.6, 0.8],
];

test("a polygon keeps its shape at the border of the frame", () => {
  expect(moveVertices(TRIANGLE, [-5, 5]).join(" ")).toBe("0,0.4 0.4,0.4 0.4,1");
});

test("a vertex moves alone and stays in the frame", () => {
  expect(moveVertices(TRIANGLE, [5, 0.1], 0).join(" ")).toBe("1,0.3 0.6,0.2 0.6,0.8");
});

test("the closing edge can be split", () => {
  expect(splitEdge(TRIANGLE, 2)).toEqual([...TRIANGLE, [0.4, 0.5]]);
});
