import { Check } from "lucide-react";
import type { MouseEvent, ReactNode } from "react";
import { buildCloseUpUrl, type Finding, useRunId } from "@/api/run";
import { Thumbnail } from "@/ui/Thumbnail";
import styles from "./FindingCard.module.css";

interface FindingCardProps {
  finding: Finding;
  isSelected?: boolean;
  isActive?: boolean;
  /** Shown in a corner of the close-up. */
  badge?: ReactNode;
  /** Makes the close-up a checkbox. */
  onToggle?: (event: MouseEvent) => void;
  children: ReactNode;
}

/** A close-up with a caption. */
export function FindingCard({
  finding,
  isSelected = false,
  isActive,
  badge,
  onToggle,
  children,
}: FindingCardProps) {
  return (
    <div
      className={styles.card}
      data-selected={isSelected}
      data-active={isActive}
      data-state={finding.state}
      title={finding.photo_name}
    >
      <div className={styles.image}>
        <Thumbnail url={buildCloseUpUrl(useRunId(), finding)} />
        {badge && <span className={styles.badge}>{badge}</span>}
        {onToggle && (
          <button
            type="button"
            aria-label={finding.number}
            aria-pressed={isSelected}
            onClick={onToggle}
          >
            <span className={styles.checkbox}>{isSelected && <Check />}</span>
          </button>
        )}
      </div>
      <div className={styles.caption}>{children}</div>
    </div>
  );
}

export function formatScore({ score }: Finding, drawnText: string): string {
  return score?.toFixed(2) ?? drawnText;
}
