import { useQuery, useSuspenseQuery } from "@tanstack/react-query";
import { api, unwrap } from "@/api/client";
import { buildRunParams, type Finding, useRun, useRunId } from "@/api/run";
import { useStore } from "@/hooks/store";
import { outbox } from "./decisions";
import { isUnsaved, type QueuedEdit } from "./Outbox";
import { createSnapshotQuery, type FindingMap } from "./snapshot";

/** A decision that failed to save is not shown as made, but typed text and boxes stay visible. */
function applyEdit(finding: Finding, edit: QueuedEdit): Finding {
  return {
    ...finding,
    ...edit.change,
    ...(edit.change.grade && { grade_source: "chosen" }),
    ...(isUnsaved(edit) && { state: finding.state }),
  };
}

// All components share one result, because a copy of a large run takes a millisecond.
const editedCache = new WeakMap<FindingMap, { edits: QueuedEdit[]; findings: FindingMap }>();

function applyEdits(savedFindings: FindingMap, edits: QueuedEdit[], runId: string): FindingMap {
  if (edits.length === 0) return savedFindings;
  const cached = editedCache.get(savedFindings);
  if (cached?.edits === edits) return cached.findings;
  const findings = new Map(savedFindings);
  for (const edit of edits) {
    const finding = edit.runId === runId && findings.get(edit.number);
    if (finding) findings.set(edit.number, applyEdit(finding, edit));
  }
  editedCache.set(savedFindings, { edits, findings });
  return findings;
}

/** Return the findings of the current run, with the edits in the outbox, and its towers. */
export function useFindings() {
  const runId = useRunId();
  const { findings: savedFindings, towers } = useSuspenseQuery(createSnapshotQuery(runId)).data;
  const edits = useStore(outbox.store);
  return { findings: applyEdits(savedFindings, edits, runId), savedFindings, towers };
}

export function useMergeSuggestions() {
  const { id, kind } = useRun();
  return useQuery({
    queryKey: ["run", id, "merge-suggestions"],
    queryFn: () => unwrap(api.GET("/api/runs/{run_id}/merge-suggestions", buildRunParams(id))),
    enabled: kind === "flight",
  });
}
