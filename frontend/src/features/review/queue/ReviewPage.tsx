import { useQuery } from "@tanstack/react-query";
import { Merge } from "lucide-react";
import { useCallback, useLayoutEffect } from "react";
import { useNavigate } from "react-router";
import { buildCloseUpUrl, buildPhotoUrl, buildRunPath, type Finding, useRunId } from "@/api/run";
import { type SearchChanges, useSearchState } from "@/hooks/useSearchState";
import { useShortcuts } from "@/hooks/useShortcuts";
import { useMessages } from "@/i18n";
import { LinkButton } from "@/ui/Button";
import { FilterControls } from "../components/FilterControls";
import { PhotoCanvas } from "../components/PhotoCanvas";
import { useUndo } from "../components/undo";
import { PREFETCH_COUNT, usePrefetch } from "../components/usePrefetch";
import styles from "../components/Workbench.module.css";
import { messages } from "../messages";
import { isLead, isOpen, listNextOpen } from "../state/queue";
import { createPhotoQuery } from "../state/snapshot";
import { useMergeSuggestions } from "../state/useFindings";
import { useQueue } from "../state/useQueue";
import { FindingPanel } from "./FindingPanel";
import { QueueEnd } from "./QueueEnd";
import { QueueList } from "./QueueList";

/** Return the finding to show if the URL names none, or a `withdrawn` one. */
function findDefault(queue: Finding[], withdrawn: Finding | undefined, isBrowsingDecided: boolean) {
  return (
    queue.find(({ photo }) => photo === withdrawn?.photo) ??
    queue.find(isOpen) ??
    (isBrowsingDecided ? queue[0] : undefined)
  );
}

export function ReviewPage() {
  const text = useMessages(messages);
  const runId = useRunId();
  const navigate = useNavigate();
  const { findings, towers, filters, queue } = useQueue();
  const { data: suggestions = [] } = useMergeSuggestions();
  const [parameters, updateSearch] = useSearchState();

  const requestedNumber = parameters.get("finding") ?? "";
  const requested = findings.get(findings.get(requestedNumber)?.merged_into ?? requestedNumber);
  const isBrowsingDecided = filters.state !== "" && filters.state !== "open";
  const current =
    requested && !requested.is_withdrawn
      ? requested
      : findDefault(queue, requested, isBrowsingDecided);
  const index = current ? queue.indexOf(current) : queue.length;
  const nextOpen = listNextOpen(queue, index, PREFETCH_COUNT);

  const showNumber = useCallback(
    (number?: string) => updateSearch({ finding: number }, { replace: true }),
    [updateSearch],
  );
  const changeFilters = useCallback(
    (changes: SearchChanges) => updateSearch({ ...changes, finding: null }),
    [updateSearch],
  );
  // Pin the finding in the URL, so that another reviewer's decision cannot change what is shown.
  const currentNumber = current?.number;
  useLayoutEffect(() => {
    if (currentNumber && currentNumber !== requestedNumber) showNumber(currentNumber);
  }, [currentNumber, requestedNumber, showNumber]);

  function showFinding({ number, photo, is_component }: Finding): void {
    if (is_component) navigate(buildRunPath(runId, "photos", { photo, finding: number }));
    else showNumber(number);
  }

  function stepBy(step: number): void {
    const neighbor = queue[index + step];
    if (neighbor) showNumber(neighbor.number);
  }

  const undo = useUndo(({ subject, findings: restored }) => {
    const finding = restored.find(({ number }) => number === subject);
    if (finding && !finding.is_withdrawn && !finding.is_component) showNumber(finding.number);
  });
  useShortcuts(
    current ? {} : { k: () => stepBy(-1), arrowup: () => stepBy(-1), arrowleft: () => stepBy(-1) },
  );

  const { data: photo } = useQuery({
    ...createPhotoQuery(runId, current?.photo ?? 0),
    enabled: current !== undefined,
  });
  usePrefetch(
    [current, nextOpen[0], queue[index + 1], ...nextOpen, queue[index + 2], queue[index - 1]]
      .filter((finding) => finding !== undefined)
      .map((finding) => [
        buildPhotoUrl(runId, finding.photo, "preview"),
        buildCloseUpUrl(runId, finding),
      ]),
  );

  return (
    <div className={styles.workbench}>
      <div className={styles.list}>
        <div className={styles.filters}>
          <FilterControls towers={towers} filters={filters} onChange={changeFilters} />
          {suggestions.length > 0 && (
            <div className={`columns ${styles.wide}`}>
              <LinkButton icon={Merge} variant="primary" to={buildRunPath(runId, "merges")}>
                {text.mergeCount(suggestions.length)}
              </LinkButton>
            </div>
          )}
        </div>
        <QueueList
          queue={queue}
          findings={findings}
          towers={towers}
          isGrouped={!filters.sort}
          current={current}
          onSelect={showFinding}
        />
      </div>
      {current ? (
        <>
          <PhotoCanvas
            photoNumber={current.photo}
            sizeWh={current.photo_size_wh}
            components={photo?.components}
            findings={findings}
            selected={current}
            viewKey={current.number}
            status={index >= 0 && text.position(index + 1, queue.length)}
            onSelect={showFinding}
            onStep={stepBy}
            onUndo={undo}
          />
          <FindingPanel
            finding={current}
            photo={photo}
            onSelect={showFinding}
            onDecided={() =>
              showNumber((nextOpen[0] ?? (isBrowsingDecided ? current : undefined))?.number)
            }
          />
        </>
      ) : (
        <div className={styles.emptyArea}>
          <QueueEnd
            queue={queue}
            leads={[...findings.values()].filter(isLead)}
            towers={towers}
            filters={filters}
            onUndo={undo}
          />
        </div>
      )}
    </div>
  );
}
