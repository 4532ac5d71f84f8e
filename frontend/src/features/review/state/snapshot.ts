// All findings of a run, held in the page and patched by decisions and server events.

import { queryOptions } from "@tanstack/react-query";
import { api, type Schemas, unwrap } from "@/api/client";
import { queryClient } from "@/api/queryClient";
import { buildRunParams, type Finding, type Tower } from "@/api/run";

export type FindingMap = ReadonlyMap<string, Finding>;
export type TowerMap = ReadonlyMap<string, Omit<Tower, "counts" | "worst_grade" | "retake">>;

interface Snapshot {
  revision: number;
  flightRevision: string;
  findings: FindingMap;
  /** In the order of the tower list. Their counts are not kept current. */
  towers: TowerMap;
}

/** Responses can arrive out of order, so an older version never replaces a newer one. */
export function patchFindings(findings: FindingMap, updates: Finding[]): FindingMap {
  if (updates.length === 0) return findings;
  const patched = new Map(findings);
  for (const update of updates) {
    if (update.version >= (patched.get(update.number)?.version ?? 0))
      patched.set(update.number, update);
  }
  return patched;
}

const buildSnapshotKey = (runId: string) => ["run", runId, "snapshot"];
const getSnapshot = (runId: string) => queryClient.getQueryData<Snapshot>(buildSnapshotKey(runId));

function fetchFindings(runId: string, since?: number) {
  return unwrap(
    api.GET("/api/runs/{run_id}/findings", {
      params: { path: { run_id: runId }, query: { since } },
    }),
  );
}

export function fetchTowers(runId: string): Promise<Tower[]> {
  return unwrap(api.GET("/api/runs/{run_id}/towers", buildRunParams(runId)));
}

async function fetchSnapshot(runId: string): Promise<Snapshot> {
  const previous = getSnapshot(runId);
  if (previous) {
    const { revision, flight_revision, items } = await fetchFindings(runId, previous.revision);
    if (flight_revision === previous.flightRevision) {
      const latest = getSnapshot(runId) ?? previous;
      return { ...latest, revision, findings: patchFindings(latest.findings, items) };
    }
  }
  const [list, towers] = await Promise.all([fetchFindings(runId), fetchTowers(runId)]);
  const decidedMeanwhile = [...(getSnapshot(runId)?.findings.values() ?? [])].filter(
    (finding) => previous?.findings.get(finding.number) !== finding,
  );
  return {
    revision: list.revision,
    flightRevision: list.flight_revision,
    findings: patchFindings(
      new Map(list.items.map((item) => [item.number, item])),
      decidedMeanwhile,
    ),
    towers: new Map(towers.map((tower) => [tower.id, tower])),
  };
}

export function createSnapshotQuery(runId: string) {
  return queryOptions({
    queryKey: buildSnapshotKey(runId),
    queryFn: () => fetchSnapshot(runId),
    structuralSharing: false,
  });
}

export function applyUpdate(runId: string, update: Schemas["ReviewUpdate"]): void {
  queryClient.setQueryData<Snapshot>(
    buildSnapshotKey(runId),
    (snapshot) =>
      snapshot && { ...snapshot, findings: patchFindings(snapshot.findings, update.findings) },
  );
  for (const photo of update.photos) {
    queryClient.setQueryData<Schemas["PhotoDetails"]>(
      createPhotoQuery(runId, photo.number).queryKey,
      (details) => details && { ...details, ...photo },
    );
  }
}

export function createPhotoQuery(runId: string, number: number) {
  return queryOptions({
    queryKey: ["run", runId, "photo", number],
    queryFn: () =>
      unwrap(
        api.GET("/api/runs/{run_id}/photos/{number}", {
          params: { path: { run_id: runId, number } },
        }),
      ),
    gcTime: 30_000,
  });
}
