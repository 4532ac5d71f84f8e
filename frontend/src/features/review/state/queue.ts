// Filtering, ordering and stepping through findings.

import { type Finding, GRADES } from "@/api/run";

export const FILTER_NAMES = ["tower", "class", "state", "grade", "min", "max", "sort"] as const;

/** The values of the URL's parameters. An empty value does not filter. */
export type Filters = Record<(typeof FILTER_NAMES)[number], string>;

export function parseFilters(parameters: URLSearchParams): Filters {
  return Object.fromEntries(
    FILTER_NAMES.map((name) => [name, parameters.get(name) ?? ""]),
  ) as Filters;
}

/** Return whether `finding` is reviewed as a row of its own. */
export function isLead(finding: Finding): boolean {
  return !finding.is_withdrawn && !finding.merged_into && !finding.is_component;
}

export function isOpen(finding: Finding): boolean {
  return finding.state === "open";
}

function getScore(finding: Finding): number {
  return finding.score ?? 1;
}

export function matchesFilters(finding: Finding, filters: Filters): boolean {
  const allows = (filter: string, value: string) => !filter || filter === value;
  return (
    allows(filters.tower, finding.tower_id) &&
    allows(filters.class, finding.label) &&
    allows(filters.state, finding.state) &&
    allows(filters.grade, finding.grade) &&
    getScore(finding) >= Number(filters.min || 0) &&
    getScore(finding) <= Number(filters.max || 1)
  );
}

/**
 * Return the leads that match `filters` or are in `ranks`, and add the new ones to `ranks`.
 * A finding keeps its first rank, so no decision moves or removes a row under the reviewer.
 */
export function buildQueue(
  findings: Iterable<Finding>,
  towerIds: Iterable<string>,
  filters: Filters,
  ranks: Map<string, number>,
): Finding[] {
  const queue = [...findings].filter(
    (finding) => isLead(finding) && (ranks.has(finding.number) || matchesFilters(finding, filters)),
  );
  for (const finding of queue) {
    if (ranks.has(finding.number)) continue;
    const gradeRank = filters.sort === "score" ? 0 : 2 * GRADES.indexOf(finding.grade);
    ranks.set(finding.number, gradeRank + getScore(finding));
  }
  const towerIndices = new Map([...towerIds].map((id, index) => [id, index]));
  const getTowerIndex = ({ tower_id }: Finding) =>
    filters.sort ? 0 : (towerIndices.get(tower_id) ?? towerIndices.size);
  return queue
    .map((finding) => ({
      finding,
      towerIndex: getTowerIndex(finding),
      rank: ranks.get(finding.number) ?? 0,
    }))
    .sort((a, b) => a.towerIndex - b.towerIndex || b.rank - a.rank)
    .map(({ finding }) => finding);
}

/** Return up to `count` open findings after `index`, continuing from the start of `queue`. */
export function listNextOpen(queue: Finding[], index: number, count: number): Finding[] {
  return [...queue.slice(index + 1), ...queue.slice(0, Math.max(index, 0))]
    .filter(isOpen)
    .slice(0, count);
}

export interface Progress {
  decided: number;
  total: number;
}

export function countProgressByTower(findings: Iterable<Finding>): Map<string, Progress> {
  const progressByTower = new Map<string, Progress>();
  for (const finding of findings) {
    if (!isLead(finding)) continue;
    const { decided = 0, total = 0 } = progressByTower.get(finding.tower_id) ?? {};
    progressByTower.set(finding.tower_id, {
      decided: decided + Number(!isOpen(finding)),
      total: total + 1,
    });
  }
  return progressByTower;
}

/** Return the value `step` positions from `value`, wrapping around. */
export function cycleValue<T>(values: readonly T[], value: T, step = 1): T {
  return values.at((values.indexOf(value) + step) % values.length) ?? value;
}
