import { CircleCheck, CircleDashed, CircleX } from "lucide-react";
import { memo } from "react";
import type { Finding } from "@/api/run";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { STATE_TONES } from "@/ui/tone";

const STATE_ICONS = { open: CircleDashed, confirmed: CircleCheck, rejected: CircleX };

export const StateIcon = memo(function StateIcon({ state }: Pick<Finding, "state">) {
  const Icon = STATE_ICONS[state];
  return (
    <Icon
      role="img"
      aria-label={useMessages(commonMessages).states[state]}
      data-tone={STATE_TONES[state]}
      color="var(--tone)"
    />
  );
});
