import { CircleCheck, UtilityPole } from "lucide-react";
import { useMemo } from "react";
import { type Finding, formatTowerName, useClassNames } from "@/api/run";
import { useMessages } from "@/i18n";
import { GradeBadge } from "@/ui/Badge";
import { ProgressBar } from "@/ui/ProgressBar";
import { VirtualGrid } from "@/ui/VirtualGrid";
import { formatScore } from "../components/FindingCard";
import { StateIcon } from "../components/StateIcon";
import workbenchStyles from "../components/Workbench.module.css";
import { messages } from "../messages";
import { countProgressByTower } from "../state/queue";
import type { FindingMap, TowerMap } from "../state/snapshot";
import styles from "./queue.module.css";

interface QueueListProps {
  queue: Finding[];
  findings: FindingMap;
  towers: TowerMap;
  /** Put a row with its progress before each tower's findings. */
  isGrouped: boolean;
  current: Finding | undefined;
  onSelect: (finding: Finding) => void;
}

export function QueueList({
  queue,
  findings,
  towers,
  isGrouped,
  current,
  onSelect,
}: QueueListProps) {
  const text = useMessages(messages);
  const getClassName = useClassNames();
  const progressByTower = useMemo(() => countProgressByTower(findings.values()), [findings]);
  // A string is the ID of a tower.
  const rows = useMemo(
    () =>
      queue.flatMap((finding, index) =>
        isGrouped && finding.tower_id !== queue[index - 1]?.tower_id
          ? [finding.tower_id, finding]
          : finding,
      ),
    [queue, isGrouped],
  );

  function renderTower(towerId: string) {
    const { decided = 0, total = 0 } = progressByTower.get(towerId) ?? {};
    const name = formatTowerName(towers.get(towerId));
    return (
      <div className={styles.tower} data-testid="tower">
        <div className="row">
          {decided === total ? (
            <CircleCheck color="var(--success)" />
          ) : (
            <UtilityPole className="muted" />
          )}
          <strong className="grow truncate" title={name}>
            {name}
          </strong>
          <span className="muted">{`${decided} / ${total}`}</span>
        </div>
        <ProgressBar label={name} value={decided} max={total} />
      </div>
    );
  }

  function renderFinding(finding: Finding) {
    const details = [
      finding.number,
      isGrouped ? formatScore(finding, text.drawn) : formatTowerName(towers.get(finding.tower_id)),
    ];
    if (finding.merged.length > 0) details.push(`×${finding.merged.length + 1}`);
    return (
      // J and K move through the rows, so Tab passes over them.
      <button
        type="button"
        tabIndex={finding === current ? 0 : -1}
        className={workbenchStyles.row}
        aria-current={finding === current}
        data-finding={finding.number}
        onClick={() => onSelect(finding)}
      >
        <StateIcon state={finding.state} />
        <span className="grow truncate">
          {getClassName(finding.label)}
          <small className="truncate">{details.join(" · ")}</small>
        </span>
        {finding.state !== "rejected" && <GradeBadge grade={finding.grade} />}
      </button>
    );
  }

  return (
    <VirtualGrid
      label={text.findings}
      items={rows}
      rowHeight={46}
      activeIndex={current && rows.indexOf(current)}
      getItemKey={(row) => (typeof row === "string" ? `tower ${row}` : row.number)}
      renderItem={(row) => (typeof row === "string" ? renderTower(row) : renderFinding(row))}
    />
  );
}
