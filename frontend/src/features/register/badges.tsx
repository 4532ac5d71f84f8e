import { useQuery } from "@tanstack/react-query";
import { FlaskConical, History } from "lucide-react";
import { api, unwrap } from "@/api/client";
import { buildRunParams, type Finding, useRunId } from "@/api/run";
import { useMessages } from "@/i18n";
import { Badge, StateBadge } from "@/ui/Badge";
import type { Tone } from "@/ui/tone";
import { messages } from "./messages";
import { type Defect, useRegister } from "./queries";

const STATUS_TONES: Record<Defect["status"], Tone> = {
  new: "accent",
  persisting: "neutral",
  worse: "danger",
  not_seen: "caution",
  not_photographed: "neutral",
  repaired: "success",
};

export function StatusBadge({ status }: Pick<Defect, "status">) {
  return <Badge tone={STATUS_TONES[status]}>{useMessages(messages).statuses[status]}</Badge>;
}

function RejectedBeforeBadge() {
  const text = useMessages(messages);
  return (
    <span className="row" title={text.rejectedBeforeHint}>
      <Badge tone="warning" icon={History}>
        {text.rejectedBefore}
      </Badge>
    </span>
  );
}

/** The status of a defect, and what qualifies it. */
export function DefectBadges({ defect }: { defect: Defect }) {
  const text = useMessages(messages);
  const isExperimental = useRegister().classes[defect.label]?.is_experimental;
  if (defect.rejected) return <StateBadge state="rejected" />;
  return (
    <>
      <StatusBadge status={defect.status} />
      {defect.reopened && <Badge tone="danger">{text.reopened}</Badge>}
      {defect.rejected_before ? (
        <RejectedBeforeBadge />
      ) : (
        !defect.confirmed && defect.status !== "repaired" && <Badge>{text.unconfirmed}</Badge>
      )}
      {isExperimental && !defect.confirmed && (
        <FlaskConical className="muted" role="img" aria-label={text.experimental}>
          <title>{text.experimental}</title>
        </FlaskConical>
      )}
    </>
  );
}

export function DueDate({ defect }: { defect: Defect }) {
  const text = useMessages(messages);
  if (defect.rejected || defect.status === "repaired") return <span className="muted">–</span>;
  if (!defect.overdue) return defect.due_date;
  return <Badge tone="danger">{`${defect.due_date} ${text.overdue}`}</Badge>;
}

/** For a finding of the current run: whether a reviewer rejected it in an earlier flight. */
export function FindingHistoryBadge({ finding }: { finding: Finding }) {
  const runId = useRunId();
  const { data: numbers } = useQuery({
    queryKey: ["register", "rejected-before", runId],
    queryFn: async () =>
      new Set(
        await unwrap(api.GET("/api/register/runs/{run_id}/rejected-before", buildRunParams(runId))),
      ),
  });
  return finding.state === "open" && numbers?.has(finding.number) && <RejectedBeforeBadge />;
}
