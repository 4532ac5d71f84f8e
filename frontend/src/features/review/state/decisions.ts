// Every write of the review views.

import { api, type Schemas, unwrap } from "@/api/client";
import { ApiError } from "@/api/errors";
import { connectionStore } from "@/api/liveUpdates";
import { buildRunParams, type Finding, type Photo } from "@/api/run";
import { getReviewer } from "@/app/preferences";
import { createPersistentStore } from "@/hooks/store";
import { dismissActionToasts } from "@/ui/toasts";
import type { Box } from "@/ui/viewer/geometry";
import { type Change, type Edit, isUnsaved, Outbox, type QueuedEdit } from "./Outbox";
import { applyUpdate } from "./snapshot";

type Update = Schemas["ReviewUpdate"];
type Versioned = Pick<Finding, "number" | "version">;

// For each version that this page has replaced, the version that replaced it. An edit made while
// an earlier one is in flight would otherwise conflict with it.
const ownSuccessors = new Map<string, number>();

function resolveVersion(runId: string, { number, version }: Versioned): number {
  const successor = ownSuccessors.get(`${runId} ${number} ${version}`);
  return successor === undefined ? version : resolveVersion(runId, { number, version: successor });
}

/** Send a request with the versions of `findings`, and apply its result or its conflict. */
async function sendDecision(
  runId: string,
  findings: Versioned[],
  request: (versions: Record<string, number>) => Promise<Update>,
): Promise<Update> {
  dismissActionToasts(); // Their Undo button would now apply to this decision.
  const versions = Object.fromEntries(
    findings.map((finding) => [finding.number, resolveVersion(runId, finding)]),
  );
  const update = await request(versions).catch((error) => {
    if (error instanceof ApiError && error.body.current) applyUpdate(runId, error.body.current);
    throw error;
  });
  for (const { number, version, merged_into: lead } of update.findings) {
    // Merged sightings share the version of their lead.
    const sentVersion = versions[number] ?? versions[lead ?? number] ?? version;
    if (version > sentVersion) ownSuccessors.set(`${runId} ${number} ${sentVersion}`, version);
  }
  applyUpdate(runId, update);
  return update;
}

function sendChange(
  runId: string,
  findings: Versioned[],
  change: Change,
  reviewer: string,
  keepalive = false,
) {
  return sendDecision(runId, findings, (versions) =>
    unwrap(
      api.POST("/api/runs/{run_id}/decisions/change", {
        ...buildRunParams(runId),
        body: { reviewer, versions, change },
        keepalive,
      }),
    ),
  );
}

export const outbox = new Outbox(
  createPersistentStore<QueuedEdit[]>(sessionStorage, "outbox", []),
  // `keepalive` lets the request outlive a closing tab.
  (edit) => sendChange(edit.runId, [edit], edit.change, edit.reviewer || getReviewer(), true),
);

export function retryEdits(): void {
  for (const edit of outbox.store.get()) outbox.submit(edit);
}

connectionStore.subscribe(() => connectionStore.get().isConnected && retryEdits());
addEventListener("beforeunload", (event) => {
  const edits = outbox.store.get();
  if (edits.length > 1 || edits.some(isUnsaved)) event.preventDefault();
  retryEdits();
});

export function buildEdit(runId: string, { number, version }: Versioned, change: Change): Edit {
  return { runId, number, version, change, reviewer: getReviewer() };
}

/** Change one finding. The page shows the change at once, and the outbox saves it. */
export function editFinding(runId: string, finding: Versioned, change: Change): void {
  outbox.add(buildEdit(runId, finding, change));
}

/** Change several findings in one undo step, or none of them. */
export function changeFindings(runId: string, findings: Versioned[], change: Change) {
  return outbox.runAfterEdits(() => sendChange(runId, findings, change, getReviewer()));
}

function queueDecision(
  runId: string,
  findings: Versioned[],
  request: (versions: Record<string, number>) => Promise<Update>,
) {
  return outbox.runAfterEdits(() => sendDecision(runId, findings, request));
}

function buildOptions<Body>(runId: string, body: Body) {
  return { ...buildRunParams(runId), body: { reviewer: getReviewer(), ...body } };
}

export function mergeFindings(runId: string, lead: Finding, others: Finding[]) {
  return queueDecision(runId, [lead, ...others], (versions) =>
    unwrap(
      api.POST(
        "/api/runs/{run_id}/decisions/merge",
        buildOptions(runId, { lead: lead.number, versions }),
      ),
    ),
  );
}

export function dismissMerge(runId: string, findings: Finding[]) {
  return queueDecision(runId, findings, (versions) =>
    unwrap(
      api.POST("/api/runs/{run_id}/merge-suggestions/dismiss", buildOptions(runId, { versions })),
    ),
  );
}

export function separateFinding(runId: string, finding: Finding) {
  const { number } = finding;
  return queueDecision(runId, [finding], (versions) =>
    unwrap(
      api.POST(
        "/api/runs/{run_id}/decisions/separate",
        buildOptions(runId, { number, version: versions[number] as number }),
      ),
    ),
  );
}

export function drawFinding(runId: string, photo: number, label: string, box: Box) {
  return queueDecision(runId, [], () =>
    unwrap(
      api.POST("/api/runs/{run_id}/decisions/draw", buildOptions(runId, { photo, label, box })),
    ),
  );
}

export function undoDecision(runId: string) {
  return queueDecision(runId, [], () =>
    unwrap(api.POST("/api/runs/{run_id}/decisions/undo", buildOptions(runId, {}))),
  );
}

function listPhotoVersions(photos: Photo[]): Record<string, number> {
  return Object.fromEntries(photos.map(({ number, version }) => [number, version]));
}

export function checkPhotos(runId: string, photos: Photo[], isChecked: boolean) {
  const options = buildOptions(runId, {
    versions: listPhotoVersions(photos),
    is_checked: isChecked,
  });
  return queueDecision(runId, [], () =>
    unwrap(api.POST("/api/runs/{run_id}/decisions/check", options)),
  );
}

export type TowerChoice = Pick<Schemas["AssignRequest"], "tower_id" | "new_tower_name">;

export function assignPhotos(runId: string, photos: Photo[], choice: TowerChoice) {
  const options = buildOptions(runId, { versions: listPhotoVersions(photos), ...choice });
  return queueDecision(runId, [], () =>
    unwrap(api.POST("/api/runs/{run_id}/decisions/assign", options)),
  );
}
