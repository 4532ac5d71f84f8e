import { expect, test } from "vitest";
import type { Finding } from "@/api/run";
import { buildFinding } from "@/testing/builders";
import { buildQueue, countProgressByTower, cycleValue, listNextOpen, parseFilters } from "./queue";
import { patchFindings } from "./snapshot";

const TOWER_IDS = ["t1", "t2"];
const FINDINGS = [
  buildFinding("a", { tower_id: "t2", grade: "critical", score: 0.1 }),
  buildFinding("b", { score: 0.9 }),
  buildFinding("c", { grade: "serious", score: 0.2, state: "confirmed" }),
  buildFinding("drawn", { score: null, state: "confirmed" }),
  buildFinding("merged", { merged_into: "c" }),
  buildFinding("component", { is_component: true }),
  buildFinding("withdrawn", { is_withdrawn: true }),
];

const listNumbers = (findings: Finding[]) => findings.map(({ number }) => number);

function listQueue(search: string, findings = FINDINGS, ranks = new Map<string, number>()) {
  return listNumbers(
    buildQueue(findings, TOWER_IDS, parseFilters(new URLSearchParams(search)), ranks),
  );
}

test.each([
  ["", ["c", "drawn", "b", "a"]],
  ["sort=grade", ["a", "c", "drawn", "b"]],
  ["sort=score", ["drawn", "b", "c", "a"]],
  ["tower=t1&state=open", ["b"]],
  ["min=0.2&max=0.9", ["c", "b"]],
])("the filters '%s' give %j", (search, expected) => {
  expect(listQueue(search)).toEqual(expected);
});

test("a decision neither moves nor removes a row", () => {
  const ranks = new Map<string, number>();
  const before = listQueue("state=open&sort=grade", FINDINGS, ranks);
  const decided = FINDINGS.with(0, buildFinding("a", { state: "rejected", score: 0.1 }));
  expect(listQueue("state=open&sort=grade", decided, ranks)).toEqual(before);
});

test("the next open findings skip decided ones, wrap around and exclude the current one", () => {
  const queue = FINDINGS.slice(0, 4);
  expect(listNumbers(listNextOpen(queue, 1, 5))).toEqual(["a"]);
  expect(listNumbers(listNextOpen(queue, -1, 5))).toEqual(["a", "b"]);
  expect(listNextOpen(queue.slice(1), 0, 5)).toEqual([]);
});

test("progress counts a merged defect once, and no components", () => {
  expect(Object.fromEntries(countProgressByTower(FINDINGS))).toEqual({
    t1: { decided: 2, total: 3 },
    t2: { decided: 0, total: 1 },
  });
});

test("cycling wraps in both directions", () => {
  expect([cycleValue([1, 2, 3], 3), cycleValue([1, 2, 3], 1, -1)]).toEqual([1, 3]);
});

test("a late response does not restore an older version", () => {
  const newer = buildFinding("a", { version: 5 });
  expect(patchFindings(new Map([["a", newer]]), [buildFinding("a")]).get("a")).toBe(newer);
});
