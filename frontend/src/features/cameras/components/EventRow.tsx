import type { ReactNode } from "react";
import { Link, type To } from "react-router";
import { useRunId } from "@/api/run";
import { useMessages } from "@/i18n";
import { Badge, StateBadge } from "@/ui/Badge";
import { Thumbnail } from "@/ui/Thumbnail";
import { buildEventCloseUpUrl, type CameraEvent } from "../api";
import { formatRecentTime, useEventNames } from "../format";
import { messages } from "../messages";
import styles from "./console.module.css";

export const EVENT_ROW_HEIGHT_PX = 78;

export function EventBadges({ event }: { event: CameraEvent }) {
  const text = useMessages(messages);
  const isDecided = event.review_state !== "open";
  return (
    <>
      {!event.end_time && (
        <Badge tone={event.is_fault ? "warning" : "danger"}>{text.ongoing}</Badge>
      )}
      {isDecided && <StateBadge state={event.review_state} />}
      {!isDecided && event.acknowledged_by && <Badge>{text.acknowledged}</Badge>}
      {event.is_late && <Badge tone="caution">{text.late}</Badge>}
      {event.is_backlog && <Badge>{text.backlog}</Badge>}
    </>
  );
}

interface EventRowProps {
  event: CameraEvent;
  to: To;
  isSelected?: boolean;
  /** A button beside the link. */
  children?: ReactNode;
}

export function EventRow({ event, to, isSelected, children }: EventRowProps) {
  const runId = useRunId();
  const getEventName = useEventNames();
  return (
    <div className={styles.event} data-event={event.id} data-unread={event.needs_acknowledgement}>
      <Link to={to} className={styles.eventLink} aria-current={isSelected || undefined}>
        <span className={styles.eventImage}>
          <Thumbnail url={buildEventCloseUpUrl(runId, event)} />
        </span>
        <span className={styles.eventText}>
          <span className="truncate" title={event.camera}>
            <strong>{getEventName(event.label)}</strong> · {event.camera}
          </span>
          <time className="muted truncate" dateTime={event.start_time}>
            {formatRecentTime(event.start_time)}
          </time>
          <span className={styles.eventBadges}>
            <EventBadges event={event} />
          </span>
        </span>
      </Link>
      {children}
    </div>
  );
}
