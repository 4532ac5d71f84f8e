import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import styles from "./Badge.module.css";
import { GRADE_TONES, STATE_TONES, type Tone } from "./tone";

interface BadgeProps {
  tone?: Tone;
  icon?: LucideIcon;
  children: ReactNode;
}

export function Badge({ tone = "neutral", icon: Icon, children }: BadgeProps) {
  return (
    <span className={styles.badge} data-tone={tone}>
      {Icon && <Icon />}
      {children}
    </span>
  );
}

export function GradeBadge({ grade }: { grade: keyof typeof GRADE_TONES }) {
  return <Badge tone={GRADE_TONES[grade]}>{useMessages(commonMessages).grades[grade]}</Badge>;
}

export function StateBadge({ state }: { state: keyof typeof STATE_TONES }) {
  return <Badge tone={STATE_TONES[state]}>{useMessages(commonMessages).states[state]}</Badge>;
}
