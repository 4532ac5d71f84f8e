import { useMutation, useSuspenseQuery } from "@tanstack/react-query";
import { MailCheck, RotateCw, Trash2 } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import { api, type Schemas, unwrap } from "@/api/client";
import { buildRunParams, useRunId } from "@/api/run";
import { DecisionButton } from "@/features/review/components/DecisionButton";
import { useLanguage, useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { Badge } from "@/ui/Badge";
import { Button } from "@/ui/Button";
import { EmptyState } from "@/ui/EmptyState";
import { Page } from "@/ui/Page";
import { type Column, Table } from "@/ui/Table";
import { buildConsolePath, refreshCameras } from "../api";
import { ConfirmDialog } from "../components/ConfirmDialog";
import { formatRecentTime, useEventNames } from "../format";
import { messages } from "../messages";

type Delivery = Schemas["DeliveryView"];

export function DeliveriesPage() {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const language = useLanguage();
  const runId = useRunId();
  const getEventName = useEventNames();
  const deliveries = useSuspenseQuery({
    queryKey: ["cameras", runId, "deliveries"],
    queryFn: () => unwrap(api.GET("/api/runs/{run_id}/deliveries", buildRunParams(runId))),
  }).data;
  const { mutate } = useMutation({
    mutationFn: ({ action, ids }: { action: "retry" | "dismiss"; ids: number[] }) =>
      unwrap(
        api.POST(`/api/runs/{run_id}/deliveries/${action}`, {
          ...buildRunParams(runId),
          body: { ids },
        }),
      ),
    onSettled: () => refreshCameras(runId),
  });
  const [idsToDismiss, setIdsToDismiss] = useState<number[]>();
  const failedIds = deliveries.filter(({ is_failed }) => is_failed).map(({ id }) => id);

  const columns: Column<Delivery>[] = [
    { header: text.time, width: 160, renderCell: ({ time }) => formatRecentTime(time) },
    {
      header: text.message,
      renderCell({ camera, label, state, event_id }) {
        const phase = state === "start" ? text.startTime : text.endTime;
        const title = [getEventName(label), camera, phase].filter(Boolean).join(" · ");
        const path = buildConsolePath(runId, "events", { event: event_id });
        return camera ? <Link to={path}>{title}</Link> : title;
      },
    },
    {
      header: text.receiver,
      width: 90,
      renderCell: ({ destination }) => (destination === "mqtt" ? "MQTT" : "Webhook"),
    },
    {
      header: common.state,
      renderCell: ({ is_failed, error }) => (
        <div className="row">
          <Badge tone={is_failed ? "danger" : "warning"}>
            {is_failed ? text.failed : text.waiting}
          </Badge>
          <span className="muted truncate" title={error?.[language]}>
            {error?.[language]}
          </span>
        </div>
      ),
    },
    {
      header: text.actions,
      width: 210,
      renderCell: ({ id, is_failed }) =>
        is_failed && (
          <div className="row">
            <DecisionButton icon={RotateCw} onClick={() => mutate({ action: "retry", ids: [id] })}>
              {common.retry}
            </DecisionButton>
            <Button variant="ghost" icon={Trash2} onClick={() => setIdsToDismiss([id])}>
              {text.dismiss}
            </Button>
          </div>
        ),
    },
  ];
  return (
    <Page
      title={text.pages.deliveries}
      description={text.deliveriesHint}
      actions={
        failedIds.length > 1 && (
          <>
            <Button icon={Trash2} onClick={() => setIdsToDismiss(failedIds)}>
              {text.dismissAll}
            </Button>
            <DecisionButton
              variant="primary"
              icon={RotateCw}
              onClick={() => mutate({ action: "retry", ids: failedIds })}
            >
              {text.retryAll}
            </DecisionButton>
          </>
        )
      }
    >
      {deliveries.length > 0 ? (
        <Table
          label={text.pages.deliveries}
          columns={columns}
          rows={deliveries}
          rowHeight={52}
          getRowKey={({ id }) => id}
        />
      ) : (
        <EmptyState icon={MailCheck} tone="success" title={text.allDelivered} />
      )}
      {idsToDismiss && (
        <ConfirmDialog
          title={text.dismiss}
          description={text.dismissWarning(idsToDismiss.length)}
          onConfirm={() => mutate({ action: "dismiss", ids: idsToDismiss })}
          onClose={() => setIdsToDismiss(undefined)}
        />
      )}
    </Page>
  );
}
