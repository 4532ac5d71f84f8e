import { queryOptions, useSuspenseQuery } from "@tanstack/react-query";
import { useCallback } from "react";
import { useParams } from "react-router";
import { buildSearch, type SearchChanges } from "@/hooks/useSearchState";
import { getMessages, useLanguage } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { api, type Schemas, unwrap } from "./client";

export type Run = Schemas["RunDetails"];
export type Finding = Schemas["FindingView"];
export type Photo = Schemas["PhotoView"];
export type Tower = Schemas["TowerView"];
export type Grade = Finding["grade"];

export const GRADES = ["general", "serious", "critical"] as const;
export const UNASSIGNED_TOWER_ID = "unassigned";

/** Return the request options of a route under `/api/runs/{run_id}`. */
export function buildRunParams(runId: string) {
  return { params: { path: { run_id: runId } } };
}

/** Return the address of a tab of a run, with only the filters in `search`. */
export function buildRunPath(runId: string, tab = "", search: SearchChanges = {}): string {
  return `/runs/${runId}/${tab}${buildSearch(search)}`;
}

export function buildPhotoUrl(
  runId: string,
  photoNumber: number,
  size: "thumbnail" | "preview" | "full",
): string {
  return `/api/runs/${runId}/photos/${photoNumber}/${size}`;
}

export function buildCloseUpUrl(
  runId: string,
  { number, box }: Pick<Finding, "number" | "box">,
): string {
  return `/api/runs/${runId}/findings/${number}/close-up?v=${box}`;
}

export function createRunQuery(runId: string) {
  return queryOptions({
    queryKey: ["run", runId, "details"],
    queryFn: () => unwrap(api.GET("/api/runs/{run_id}", buildRunParams(runId))),
  });
}

export const runsQuery = queryOptions({
  queryKey: ["runs"],
  queryFn: () => unwrap(api.GET("/api/runs")),
});

/** Return the ID of the run in the URL. Use it only under `runRoutes`. */
export function useRunId(): string {
  return useParams().runId as string;
}

export function useRun(): Run {
  return useSuspenseQuery(createRunQuery(useRunId())).data;
}

/** Return a function that gives the display name of a class of the current run. */
export function useClassNames(): (label: string) => string {
  const { classes } = useRun();
  const language = useLanguage();
  return useCallback(
    (label) => classes.find(({ name }) => name === label)?.display[language] ?? label,
    [classes, language],
  );
}

export function formatTowerName(tower: Pick<Tower, "kind" | "line" | "name"> | undefined): string {
  if (!tower || tower.kind === "unassigned") return getMessages(commonMessages).unassigned;
  return `${tower.line} ${tower.name}`.trim();
}

/** Return how many findings are decided, and how many there are. */
export function countProgress({ open, confirmed, rejected }: Schemas["ReviewCounts"]) {
  return { value: confirmed + rejected, max: confirmed + rejected + open };
}

/** Return the address of a tower's findings or, if it has none, of its photos. */
export function buildTowerPath(runId: string, { id, counts }: Tower): string {
  return buildRunPath(runId, countProgress(counts).max > 0 ? "review" : "photos", { tower: id });
}
