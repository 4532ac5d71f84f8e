import type { Finding } from "@/api/run";

export function buildFinding(number: string, fields: Partial<Finding> = {}): Finding {
  return {
    number,
    version: 1,
    photo: 1,
    photo_name: "a.jpg",
    photo_size_wh: [400, 300],
    tower_id: "t1",
    mark: 1,
    label: "broken",
    box: [10, 10, 20, 20],
    score: 0.5,
    state: "open",
    grade: "general",
    grade_source: "suggested",
    phase: "",
    side: "",
    note: "",
    merged_into: null,
    merged: [],
    distinct_from: [],
    is_component: false,
    is_withdrawn: false,
    reviewer: "",
    reviewed: null,
    ...fields,
  };
}

/** Return a seeded generator of numbers in (0, 1). */
export function createRandom(seed: number): () => number {
  const modulus = 2 ** 31 - 1;
  let state = seed;
  return () => {
    state = (state * 48_271) % modulus;
    return state / modulus;
  };
}
