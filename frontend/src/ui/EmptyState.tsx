import { CircleAlert, type LucideIcon, RotateCw } from "lucide-react";
import type { ReactNode } from "react";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { Button } from "./Button";
import styles from "./EmptyState.module.css";
import { Spinner } from "./Spinner";
import type { Tone } from "./tone";

interface EmptyStateProps {
  icon: LucideIcon;
  title: string;
  description?: string;
  tone?: Tone;
  /** Buttons for the next step. */
  children?: ReactNode;
}

export function EmptyState({
  icon: Icon,
  title,
  description,
  tone = "neutral",
  children,
}: EmptyStateProps) {
  return (
    <div className={styles.state}>
      <span className={styles.icon} data-tone={tone}>
        <Icon />
      </span>
      <h2>{title}</h2>
      {description && <p className="muted">{description}</p>}
      {children && <div className={`row wrap ${styles.actions}`}>{children}</div>}
    </div>
  );
}

export function LoadingState() {
  return (
    <div className={`muted ${styles.state} ${styles.loading}`} aria-busy>
      <Spinner />
      {useMessages(commonMessages).loading}
    </div>
  );
}

export function ErrorState({ error, onRetry }: { error: Error; onRetry: () => void }) {
  const common = useMessages(commonMessages);
  return (
    <EmptyState
      icon={CircleAlert}
      tone="danger"
      title={common.loadFailed}
      description={error.message}
    >
      <Button icon={RotateCw} onClick={onRetry}>
        {common.retry}
      </Button>
    </EmptyState>
  );
}
