import {
  ArrowRight,
  CircleCheck,
  FileText,
  Images,
  ScanSearch,
  SearchX,
  Undo2,
} from "lucide-react";
import { buildRunPath, type Finding, formatTowerName, useRunId } from "@/api/run";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { Button, LinkButton } from "@/ui/Button";
import { EmptyState } from "@/ui/EmptyState";
import { messages } from "../messages";
import { type Filters, isOpen, matchesFilters } from "../state/queue";
import type { TowerMap } from "../state/snapshot";

interface QueueEndProps {
  queue: Finding[];
  /** All findings of the run that are reviewed, whatever the filters. */
  leads: Finding[];
  towers: TowerMap;
  filters: Filters;
  onUndo: () => void;
}

/** What the page shows when the queue has no open finding. */
export function QueueEnd({ queue, leads, towers, filters, onUndo }: QueueEndProps) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const runId = useRunId();
  const photosButton = (
    <LinkButton icon={Images} to={buildRunPath(runId, "photos", { tower: filters.tower })}>
      {text.checkPhotos}
    </LinkButton>
  );
  if (leads.length === 0) {
    return (
      <EmptyState icon={ScanSearch} title={text.noFindings} description={text.noFindingsHint}>
        {photosButton}
      </EmptyState>
    );
  }
  if (queue.length === 0) {
    return (
      <EmptyState icon={SearchX} title={text.noMatches}>
        <LinkButton to={buildRunPath(runId, "review")}>{text.clearFilters}</LinkButton>
        {photosButton}
      </EmptyState>
    );
  }

  const remaining = leads.filter(isOpen);
  const openTowerIds = new Set(
    remaining
      .filter((finding) => matchesFilters(finding, { ...filters, tower: "" }))
      .map((finding) => finding.tower_id),
  );
  const towerIds = [...towers.keys()];
  const nextTowerId = [...towerIds.slice(towerIds.indexOf(filters.tower) + 1), ...towerIds].find(
    (id) => openTowerIds.has(id),
  );
  const isTowerReviewed =
    filters.tower && !remaining.some(({ tower_id }) => tower_id === filters.tower);
  const partialTitle = isTowerReviewed
    ? text.towerReviewed(formatTowerName(towers.get(filters.tower)))
    : text.filterReviewed;
  const confirmedCount = queue.filter(({ state }) => state === "confirmed").length;
  const [nextLabel, nextSearch] = nextTowerId
    ? [text.nextTower, { ...filters, tower: nextTowerId }]
    : [text.reviewRest, {}];
  return (
    <EmptyState
      icon={CircleCheck}
      tone="success"
      title={remaining.length > 0 ? partialTitle : text.allReviewed}
      description={text.decisionCounts(confirmedCount, queue.length - confirmedCount)}
    >
      {remaining.length > 0 ? (
        <LinkButton
          variant="primary"
          icon={ArrowRight}
          to={buildRunPath(runId, "review", nextSearch)}
        >
          {nextLabel}
        </LinkButton>
      ) : (
        <LinkButton variant="primary" icon={FileText} to={buildRunPath(runId, "reports")}>
          {text.goToReports}
        </LinkButton>
      )}
      {photosButton}
      <Button icon={Undo2} shortcut="U" onClick={onUndo}>
        {common.undo}
      </Button>
    </EmptyState>
  );
}
