import { BellRing, VideoOff } from "lucide-react";
import { Link } from "react-router";
import { useRunId } from "@/api/run";
import { useMessages } from "@/i18n";
import { formatCount } from "@/i18n/format";
import { buildCameraImageUrl, buildConsolePath, type Camera } from "../api";
import { CAMERA_STATES, getDisplayState } from "../cameraStates";
import { CameraBadge } from "../components/CameraBadge";
import { formatCompactTime, formatRecentTime, useEventNames } from "../format";
import { messages } from "../messages";
import styles from "./live.module.css";

interface CameraTileProps {
  camera: Camera;
  isCompact: boolean;
  isLarge: boolean;
}

export function CameraTile({ camera, isCompact, isLarge }: CameraTileProps) {
  const text = useMessages(messages);
  const runId = useRunId();
  const causes = camera.labels.map(useEventNames()).join(" · ");
  const state = getDisplayState(camera);
  const { tone, icon: StateIcon } = CAMERA_STATES[state];
  const time = camera.image_time ? formatRecentTime(camera.image_time) : text.noImage;
  const summary = [camera.name, text.states[state], causes, time].filter(Boolean).join(", ");
  return (
    <Link
      to={buildConsolePath(runId, camera.id)}
      className={styles.tile}
      title={summary}
      aria-label={summary}
      data-tone={tone}
      data-state={state}
      data-compact={isCompact}
    >
      <span className={styles.image}>
        {camera.image_time ? (
          // The old image stays until the new one has loaded, which must not delay an alarm.
          <img
            src={buildCameraImageUrl(runId, camera, isLarge ? "full" : "thumbnail")}
            alt=""
            fetchPriority="low"
          />
        ) : (
          !isCompact && <VideoOff />
        )}
        {(isCompact ? state !== "fine" : causes) && (
          <span className={`truncate ${styles.cause}`}>{isCompact ? <StateIcon /> : causes}</span>
        )}
        {camera.unacknowledged_count > 0 && (
          <span className={styles.alarmCount}>
            <BellRing />
            {!isCompact && formatCount(camera.unacknowledged_count)}
          </span>
        )}
        {camera.image_time && (
          <time className={styles.time}>
            {isCompact ? formatCompactTime(camera.image_time) : time}
          </time>
        )}
      </span>
      <span className={styles.caption}>
        <strong className="grow truncate">{camera.name}</strong>
        {!isCompact && <CameraBadge camera={camera} />}
      </span>
    </Link>
  );
}
