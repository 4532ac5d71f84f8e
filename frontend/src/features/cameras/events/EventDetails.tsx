import { useMutation, useQuery, useSuspenseQuery } from "@tanstack/react-query";
import { BellOff, Cctv, Check, ScanSearch, Undo2, X } from "lucide-react";
import { api, unwrap } from "@/api/client";
import { queryClient } from "@/api/queryClient";
import { buildRunParams, buildRunPath, type Finding, useRunId } from "@/api/run";
import { getReviewer } from "@/app/preferences";
import { DecisionButton } from "@/features/review/components/DecisionButton";
import { useShortcuts } from "@/hooks/useShortcuts";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { LinkButton } from "@/ui/Button";
import { PropertyList } from "@/ui/Page";
import { buildConsolePath, refreshCameras, useAcknowledgement, useConsole } from "../api";
import layoutStyles from "../components/console.module.css";
import { EventBadges } from "../components/EventRow";
import { formatRecentTime, useEventNames } from "../format";
import { messages } from "../messages";
import { EventImages } from "./EventImages";
import styles from "./events.module.css";

/** Return the event's finding, and a function that decides it at the version that is shown. */
function useEventFinding(number: string | null) {
  const runId = useRunId();
  const queryKey = ["run", runId, "event-finding", number];
  const path = { run_id: runId, number: number ?? "" };
  const { data: finding } = useQuery({
    queryKey,
    queryFn: () => unwrap(api.GET("/api/runs/{run_id}/findings/{number}", { params: { path } })),
    enabled: number !== null,
  });
  const { mutate, isPending } = useMutation({
    mutationFn: ({ number, version, state }: Finding) =>
      unwrap(
        api.POST("/api/runs/{run_id}/decisions/change", {
          ...buildRunParams(runId),
          body: { reviewer: getReviewer(), versions: { [number]: version }, change: { state } },
        }),
      ),
    onSettled: () =>
      Promise.all([queryClient.invalidateQueries({ queryKey }), refreshCameras(runId)]),
  });
  function decide(state: Finding["state"]): void {
    if (finding && finding.state !== state && !isPending) mutate({ ...finding, state });
  }
  return { finding, decide };
}

export function EventDetails({ eventId }: { eventId: string }) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const runId = useRunId();
  const params = { path: { run_id: runId, event_id: eventId } };
  const event = useSuspenseQuery({
    queryKey: ["cameras", runId, "event", eventId],
    queryFn: () => unwrap(api.GET("/api/runs/{run_id}/camera-events/{event_id}", { params })),
  }).data;
  const camera = useConsole().cameras.find(({ name }) => name === event.camera);
  const eventName = useEventNames()(event.label);
  const acknowledge = useAcknowledgement();
  const { finding, decide } = useEventFinding(event.finding);
  useShortcuts({
    a: () => event.needs_acknowledgement && acknowledge([event]),
    c: () => decide("confirmed"),
    x: () => decide("rejected"),
  });
  const acknowledgement =
    event.acknowledged_time &&
    `${event.acknowledged_by} · ${formatRecentTime(event.acknowledged_time)}`;
  return (
    <>
      <header className={`row wrap ${layoutStyles.panelHeader} ${styles.header}`}>
        <h2>{eventName}</h2>
        <EventBadges event={event} />
        <span className="grow" />
        <LinkButton variant="ghost" icon={Cctv} to={buildConsolePath(runId, camera?.id)}>
          {event.camera}
        </LinkButton>
        {finding && (
          <LinkButton
            variant="ghost"
            icon={ScanSearch}
            label={text.openInReview}
            to={buildRunPath(runId, "review", { finding: finding.number })}
          >
            {finding.number}
          </LinkButton>
        )}
      </header>
      <EventImages event={event} finding={finding}>
        <PropertyList
          entries={[
            [text.startTime, formatRecentTime(event.start_time)],
            [text.endTime, event.end_time ? formatRecentTime(event.end_time) : text.ongoing],
            [common.score, event.score?.toFixed(2)],
            [text.acknowledged, acknowledgement],
            [common.reviewer, finding?.reviewer],
            [text.late, event.is_late && text.lateHint],
            [text.backlog, event.is_backlog && text.backlogHint],
          ]}
        />
      </EventImages>
      <footer className={`row wrap ${styles.footer}`}>
        <DecisionButton
          icon={BellOff}
          shortcut="A"
          disabled={!event.needs_acknowledgement}
          onClick={() => acknowledge([event])}
        >
          {text.acknowledge}
        </DecisionButton>
        <span className={`grow muted ${styles.hint}`}>{!event.is_fault && text.rejectHint}</span>
        {finding && finding.state !== "open" && (
          <DecisionButton variant="ghost" icon={Undo2} onClick={() => decide("open")}>
            {text.reopen}
          </DecisionButton>
        )}
        <DecisionButton
          variant="danger"
          icon={X}
          shortcut="X"
          disabled={!finding || finding.state === "rejected"}
          onClick={() => decide("rejected")}
        >
          {text.reject}
        </DecisionButton>
        <DecisionButton
          variant="success"
          icon={Check}
          shortcut="C"
          disabled={!finding || finding.state === "confirmed"}
          onClick={() => decide("confirmed")}
        >
          {text.confirm}
        </DecisionButton>
      </footer>
    </>
  );
}
