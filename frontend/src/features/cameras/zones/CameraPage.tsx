import { useMutation, useQuery } from "@tanstack/react-query";
import { ArrowLeft, SearchX, Settings } from "lucide-react";
import { useState } from "react";
import { useParams } from "react-router";
import { api, unwrap } from "@/api/client";
import { useRunId } from "@/api/run";
import { useMessages } from "@/i18n";
import { Button, LinkButton } from "@/ui/Button";
import { EmptyState } from "@/ui/EmptyState";
import { Notice } from "@/ui/Notice";
import {
  buildConsolePath,
  type Camera,
  createCountsQuery,
  createEventsQuery,
  useConsole,
} from "../api";
import { CameraBadge } from "../components/CameraBadge";
import { ConfirmDialog } from "../components/ConfirmDialog";
import layoutStyles from "../components/console.module.css";
import { EventRow } from "../components/EventRow";
import { HourlyTable } from "../events/HourlyTable";
import { formatRecentTime, useEventNames } from "../format";
import { messages } from "../messages";
import { DraftControls } from "./DraftControls";
import { zoneMessages } from "./messages";
import { useZoneEditor } from "./useZoneEditor";
import { ZoneCanvas } from "./ZoneCanvas";
import { ZoneList } from "./ZoneList";
import styles from "./zones.module.css";

const LATEST_EVENT_COUNT = 5;

function TurnedNotice({ camera }: { camera: Camera }) {
  const text = useMessages(zoneMessages);
  const params = { path: { run_id: useRunId(), camera_id: camera.id } };
  const [isConfirming, setConfirming] = useState(false);
  const { mutate, isSuccess } = useMutation({
    mutationFn: () =>
      unwrap(api.POST("/api/runs/{run_id}/cameras/{camera_id}/accept-view", { params })),
  });
  return (
    <div className={styles.section}>
      <Notice tone="warning">
        <div className="stack">
          {isSuccess ? text.viewAccepted : text.turned}
          {!isSuccess && <Button onClick={() => setConfirming(true)}>{text.acceptView}</Button>}
        </div>
      </Notice>
      {isConfirming && (
        <ConfirmDialog
          title={text.acceptView}
          description={text.acceptWarning}
          onConfirm={mutate}
          onClose={() => setConfirming(false)}
        />
      )}
    </div>
  );
}

function LatestEvents({ camera }: { camera: Camera }) {
  const text = useMessages(messages);
  const zoneText = useMessages(zoneMessages);
  const runId = useRunId();
  const query = createEventsQuery(runId, { camera_id: camera.id, limit: LATEST_EVENT_COUNT });
  const events = useQuery(query).data?.items;
  const buildPath = (event?: string) =>
    buildConsolePath(runId, "events", { camera: camera.id, event });
  return (
    <section aria-label={zoneText.latestEvents}>
      <header className={`row ${layoutStyles.panelHeader}`}>
        <h2 className="grow">{zoneText.latestEvents}</h2>
        <LinkButton variant="ghost" to={buildPath()}>
          {text.allEvents}
        </LinkButton>
      </header>
      {events?.map((event) => (
        <EventRow key={event.id} event={event} to={buildPath(event.id)} />
      ))}
      {events?.length === 0 && <p className={`muted ${styles.section}`}>{text.noEvents}</p>}
    </section>
  );
}

function CameraSummary({ camera }: { camera: Camera }) {
  const text = useMessages(messages);
  const runId = useRunId();
  const causes = camera.labels.map(useEventNames()).join(" · ");
  return (
    <>
      <span className="grow truncate muted">{causes}</span>
      <time className="muted">{camera.image_time && formatRecentTime(camera.image_time)}</time>
      {camera.is_watched && (
        <LinkButton icon={Settings} to={buildConsolePath(runId, "settings", { edit: camera.name })}>
          {text.pages.settings}
        </LinkButton>
      )}
    </>
  );
}

function CameraView({ camera }: { camera: Camera }) {
  const text = useMessages(messages);
  const runId = useRunId();
  const editor = useZoneEditor(camera.id);
  const counts = useQuery(createCountsQuery(runId)).data?.filter(
    (row) => row.camera === camera.name,
  );
  return (
    <div className={layoutStyles.split}>
      <div className={layoutStyles.main}>
        <header className={`row ${layoutStyles.panelHeader} ${styles.header}`}>
          <LinkButton
            variant="ghost"
            icon={ArrowLeft}
            label={text.allCameras}
            to={buildConsolePath(runId)}
          />
          <h2 className="truncate">{camera.name}</h2>
          <CameraBadge camera={camera} />
          {editor.shape ? (
            <DraftControls editor={editor} shape={editor.shape} />
          ) : (
            <CameraSummary camera={camera} />
          )}
        </header>
        <ZoneCanvas camera={camera} editor={editor} />
        {counts && counts.length > 0 && (
          <div className={styles.counts}>
            <HourlyTable rows={counts} />
          </div>
        )}
      </div>
      <aside className={`${layoutStyles.panel} ${styles.panel}`}>
        {camera.are_zones_suspended && <TurnedNotice camera={camera} />}
        <ZoneList editor={editor} isSuspended={camera.are_zones_suspended} />
        <LatestEvents camera={camera} />
      </aside>
    </div>
  );
}

export function CameraPage() {
  const text = useMessages(zoneMessages);
  const { cameraId } = useParams();
  const camera = useConsole().cameras.find(({ id }) => String(id) === cameraId);
  if (!camera) return <EmptyState icon={SearchX} title={text.cameraNotFound} />;
  return <CameraView key={camera.id} camera={camera} />;
}
