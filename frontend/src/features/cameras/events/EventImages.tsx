import { ImageOff } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Schemas } from "@/api/client";
import { type Finding, useRunId } from "@/api/run";
import { useShortcuts } from "@/hooks/useShortcuts";
import { useMessages } from "@/i18n";
import { EmptyState, LoadingState } from "@/ui/EmptyState";
import { Thumbnail } from "@/ui/Thumbnail";
import { ImageViewer } from "@/ui/viewer/ImageViewer";
import { buildEventImageUrl } from "../api";
import { messages } from "../messages";
import styles from "./events.module.css";

const KINDS = ["before", "plain", "after"] as const;

interface EventImagesProps {
  event: Schemas["CameraEventDetails"];
  finding?: Finding;
  /** Shown beside the thumbnails. */
  children: ReactNode;
}

/** The images before, at and after an event. They share one zoom, for comparison. */
export function EventImages({ event, finding, children }: EventImagesProps) {
  const text = useMessages(messages);
  const runId = useRunId();
  const [shownKind, setShownKind] = useState<(typeof KINDS)[number]>("plain");
  const kinds = KINDS.filter((kind) => event.images.includes(kind));
  const stepKind = (step: number) =>
    setShownKind(kinds[kinds.indexOf(shownKind) + step] ?? shownKind);
  useShortcuts({ arrowleft: () => stepKind(-1), arrowright: () => stepKind(1) });

  function renderViewer() {
    if (!kinds.includes(shownKind)) {
      return <EmptyState icon={ImageOff} title={text.imagesDeleted} />;
    }
    if (!finding) return <LoadingState />;
    const [width, height] = finding.photo_size_wh;
    const isDashed = shownKind !== "plain";
    return (
      <ImageViewer
        url={buildEventImageUrl(runId, event, shownKind, "full")}
        viewKey={event.id}
        imageSize={{ width, height }}
        annotations={
          event.is_fault ? [] : [{ id: event.id, box: finding.box, tone: "danger", isDashed }]
        }
      />
    );
  }

  return (
    <>
      {renderViewer()}
      <div className={styles.strip}>
        {KINDS.map((kind) => (
          <button
            key={kind}
            type="button"
            disabled={!kinds.includes(kind)}
            aria-pressed={kind === shownKind}
            onClick={() => setShownKind(kind)}
          >
            {kinds.includes(kind) ? (
              <Thumbnail url={buildEventImageUrl(runId, event, kind, "thumbnail")} />
            ) : (
              <span className="muted">{text.noEventImage}</span>
            )}
            <strong>{text.images[kind]}</strong>
          </button>
        ))}
        <div className="grow">{children}</div>
      </div>
    </>
  );
}
