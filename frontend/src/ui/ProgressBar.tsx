import { formatCount } from "@/i18n/format";
import styles from "./ProgressBar.module.css";

interface ProgressBarProps {
  label: string;
  /** Leave it out while the amount of work is unknown. */
  value?: number;
  max?: number;
}

export function ProgressBar({ label, value, max }: ProgressBarProps) {
  return (
    <progress
      className={styles.progress}
      data-tone={max && value === max ? "success" : "accent"}
      aria-label={label}
      value={value}
      max={max || 1}
    />
  );
}

export function ProgressWithCount({ label, value, max }: Required<ProgressBarProps>) {
  return (
    <div className="row">
      <ProgressBar label={label} value={value} max={max} />
      <span
        className={`muted ${styles.count}`}
      >{`${formatCount(value)} / ${formatCount(max)}`}</span>
    </div>
  );
}
