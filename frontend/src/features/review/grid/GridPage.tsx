import { Maximize2, SearchX } from "lucide-react";
import { useState } from "react";
import { Link, useNavigate } from "react-router";
import { buildRunPath, type Finding, formatTowerName, useClassNames, useRunId } from "@/api/run";
import { FindingHistoryBadge } from "@/features/register/badges";
import { useSearchState } from "@/hooks/useSearchState";
import { useShortcuts } from "@/hooks/useShortcuts";
import { useMessages } from "@/i18n";
import { GradeBadge } from "@/ui/Badge";
import { LinkButton } from "@/ui/Button";
import { EmptyState } from "@/ui/EmptyState";
import { Toolbar } from "@/ui/Page";
import { VirtualGrid } from "@/ui/VirtualGrid";
import { clamp } from "@/ui/viewer/geometry";
import { FilterControls } from "../components/FilterControls";
import { FindingCard, formatScore } from "../components/FindingCard";
import { StateIcon } from "../components/StateIcon";
import { messages } from "../messages";
import { matchesFilters } from "../state/queue";
import { useQueue } from "../state/useQueue";
import { useSelection } from "../state/useSelection";
import { BulkActions } from "./BulkActions";
import styles from "./grid.module.css";
import { ScoreFilter } from "./ScoreFilter";

export function GridPage() {
  const text = useMessages(messages);
  const runId = useRunId();
  const navigate = useNavigate();
  const getClassName = useClassNames();
  const [, updateSearch] = useSearchState();
  const { queue, towers, filters } = useQueue();
  const selection = useSelection(queue, JSON.stringify(filters));
  const [activeIndex, setActiveIndex] = useState(-1);
  const [columnCount, setColumnCount] = useState(1);
  const active = queue[activeIndex];

  const buildReviewPath = ({ number }: Finding) =>
    buildRunPath(runId, "review", { ...filters, finding: number });
  const selectAll = () =>
    selection.replace(queue.filter((finding) => matchesFilters(finding, filters)));
  function moveBy(step: number): void {
    setActiveIndex(active ? clamp(activeIndex + step, 0, queue.length - 1) : 0);
    // A focused button would take Space and Enter.
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
  }
  useShortcuts({
    j: () => moveBy(1),
    k: () => moveBy(-1),
    arrowright: () => moveBy(1),
    arrowleft: () => moveBy(-1),
    arrowdown: () => moveBy(columnCount),
    arrowup: () => moveBy(-columnCount),
    " ": () => selection.toggle(activeIndex),
    enter: active && (() => navigate(buildReviewPath(active))),
    "ctrl+a": selectAll,
    escape: () => selection.replace([]),
  });

  return (
    <>
      <Toolbar>
        <FilterControls towers={towers} filters={filters} onChange={updateSearch} />
        <ScoreFilter
          filters={filters}
          onChange={(changes) => updateSearch(changes, { replace: true })}
        />
      </Toolbar>
      <div className={styles.grid}>
        {queue.length === 0 ? (
          <EmptyState icon={SearchX} title={text.noMatches}>
            <LinkButton to={buildRunPath(runId, "grid")}>{text.clearFilters}</LinkButton>
          </EmptyState>
        ) : (
          <VirtualGrid
            label={text.findings}
            items={queue}
            rowHeight={238}
            minColumnWidth={190}
            activeIndex={activeIndex}
            onColumnCountChange={setColumnCount}
            getItemKey={({ number }) => number}
            renderItem={(finding, index) => (
              <FindingCard
                finding={finding}
                isSelected={selection.has(finding)}
                isActive={finding === active}
                badge={
                  finding.state !== "rejected" && (
                    <>
                      <GradeBadge grade={finding.grade} />
                      <span className={styles.history}>
                        <FindingHistoryBadge finding={finding} />
                      </span>
                    </>
                  )
                }
                onToggle={({ shiftKey }) => selection.toggle(index, shiftKey)}
              >
                <div className="row">
                  <StateIcon state={finding.state} />
                  <strong className="grow truncate">{getClassName(finding.label)}</strong>
                </div>
                <Link
                  className={`row muted ${styles.link}`}
                  tabIndex={-1}
                  title={text.openInReview}
                  to={buildReviewPath(finding)}
                >
                  <span className="grow truncate">{`${formatScore(finding, text.drawn)} · ${formatTowerName(towers.get(finding.tower_id))}`}</span>
                  <Maximize2 />
                </Link>
              </FindingCard>
            )}
          />
        )}
      </div>
      <BulkActions
        selected={selection.selected}
        totalCount={queue.length}
        stateFilter={filters.state}
        onSelectAll={selectAll}
        onClear={() => selection.replace([])}
      />
    </>
  );
}
