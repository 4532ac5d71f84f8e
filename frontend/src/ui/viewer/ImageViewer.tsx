import { ImageOff } from "lucide-react";
import { type PointerEvent, type ReactNode, useRef, useState } from "react";
import type { Size } from "@/hooks/useElementSize";
import { type Shortcuts, useShortcuts } from "@/hooks/useShortcuts";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { EmptyState } from "../EmptyState";
import { type Annotation, BoxOverlay } from "./BoxOverlay";
import {
  ALL_SIDES,
  addContext,
  BOTTOM_RIGHT_SIDES,
  type Box,
  hasArea,
  moveSides,
  type Point,
  toImagePoint,
} from "./geometry";
import styles from "./ImageViewer.module.css";
import { PhotoLayers } from "./PhotoLayers";
import { type Gesture, useGestures } from "./useGestures";
import { useViewport } from "./useViewport";
import { ZoomControls } from "./ZoomControls";

const PAN_STEP_PX = 80;
const NUDGE_STEP_PX = 8;
const INITIAL_BOX_RADIUS_PX = 40;
const ARROW_DIRECTIONS = {
  arrowleft: [-1, 0],
  arrowright: [1, 0],
  arrowup: [0, -1],
  arrowdown: [0, 1],
} as const;

interface ImageViewerProps {
  url: string;
  /** Loaded when the user zooms past the resolution of `url`. */
  fullUrl?: string;
  /** The size of the original, in whose pixels all coordinates are given. */
  imageSize: Size;
  annotations?: Annotation[];
  /** Zoom to this box instead of showing the whole image. */
  focusBox?: Box;
  /** A change discards the user's zoom and unfinished box. It defaults to `url`. */
  viewKey?: string;
  /** While true, a drag or the arrow keys make a box for `onDraw`. */
  isDrawing?: boolean;
  onDraw?: (box: Box) => void;
  /** Enables the handles of the selected annotation, and the key E. */
  onAdjust?: (id: string, box: Box) => void;
  onSelect?: (id: string) => void;
  onClickPoint?: (point: Point) => void;
  /** An overlay that covers the image exactly, such as an SVG with a `viewBox`. */
  children?: ReactNode;
}

function bindArrows(prefix: string, stepPx: number, handler: (delta: Point) => void): Shortcuts {
  return Object.fromEntries(
    Object.entries(ARROW_DIRECTIONS).map(([key, [x, y]]) => [
      prefix + key,
      () => handler([x * stepPx, y * stepPx]),
    ]),
  );
}

/** A zoomable image whose boxes can be selected, adjusted and drawn, by pointer or keyboard. */
export function ImageViewer(props: ImageViewerProps) {
  const { url, imageSize, annotations = [], focusBox, isDrawing = false, onAdjust } = props;
  const common = useMessages(commonMessages);
  const ref = useRef<HTMLDivElement>(null);
  const imageBox: Box = [0, 0, imageSize.width, imageSize.height];
  const viewKey = `${props.viewKey ?? url} ${Boolean(focusBox)}`;
  const viewport = useViewport(ref, focusBox ? addContext(focusBox, imageSize) : imageBox, viewKey);
  const { scale, left, top } = viewport.transform;
  const [missingUrl, setMissingUrl] = useState<string>();

  // The box being drawn, or the new geometry of the selected annotation.
  const draftKey = `${viewKey} ${isDrawing}`;
  const [draft, setDraft] = useState<{ key: string; box: Box; isKeyboard: boolean }>();
  if (draft && draft.key !== draftKey) setDraft(undefined);
  const adjustable = onAdjust && !isDrawing ? annotations.find((a) => a.isSelected) : undefined;

  function commitBox(box: Box): void {
    setDraft(undefined);
    if (!hasArea(box)) return;
    if (adjustable) onAdjust?.(adjustable.id, box);
    else props.onDraw?.(box);
  }

  function createBoxGesture(box: Box, sides: number[]): Gesture {
    const moveBox = (delta: Point) => moveSides(box, sides, delta, imageSize);
    return {
      onDrag: (delta) => setDraft({ key: draftKey, box: moveBox(delta), isKeyboard: false }),
      onDrop: (delta) => commitBox(moveBox(delta)),
      onCancel: () => setDraft(undefined),
    };
  }

  const pointerHandlers = useGestures(viewport, (event: PointerEvent) => {
    const target = event.target as HTMLElement;
    const point = toImagePoint(viewport.transform, viewport.getViewportPoint(event));
    if (isDrawing) return createBoxGesture([...point, ...point], BOTTOM_RIGHT_SIDES);
    const sides = target.dataset.sides?.split(",").map(Number);
    if (adjustable && sides) return createBoxGesture(adjustable.box, sides);
    const id = target.closest<HTMLElement>("[data-annotation]")?.dataset.annotation;
    return { onClick: () => (id ? props.onSelect?.(id) : props.onClickPoint?.(point)) };
  });

  function nudgeBox(sides: number[], delta: Point): void {
    const [x, y] = toImagePoint(viewport.transform, viewport.center);
    const radius = INITIAL_BOX_RADIUS_PX / scale;
    const box = draft?.box ?? adjustable?.box ?? [x - radius, y - radius, x + radius, y + radius];
    setDraft({ key: draftKey, box: moveSides(box, sides, delta, imageSize), isKeyboard: true });
    // A focused button would take the Enter that accepts the box.
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
  }

  useShortcuts({
    e: adjustable && (() => nudgeBox(ALL_SIDES, [0, 0])),
    ...bindArrows("shift+", -PAN_STEP_PX, viewport.pan),
  });
  useShortcuts(
    isDrawing || draft
      ? {
          ...bindArrows("", NUDGE_STEP_PX / scale, (delta) => nudgeBox(ALL_SIDES, delta)),
          ...bindArrows("shift+", NUDGE_STEP_PX / scale, (delta) =>
            nudgeBox(BOTTOM_RIGHT_SIDES, delta),
          ),
          enter: draft && (() => commitBox(draft.box)),
          escape: isDrawing ? undefined : () => setDraft(undefined),
        }
      : {},
    { hasPriority: true },
  );

  const hint = draft?.isKeyboard ? common.adjustHint : isDrawing && common.drawHint;
  return (
    <div className={styles.viewer}>
      <div
        ref={ref}
        className={styles.viewport}
        data-drawing={isDrawing}
        data-testid="viewer"
        {...pointerHandlers}
      >
        <div
          className={styles.stage}
          data-testid="stage"
          hidden={missingUrl === url}
          style={{ left, top, width: scale * imageSize.width, height: scale * imageSize.height }}
        >
          <PhotoLayers
            key={url}
            url={url}
            fullUrl={props.fullUrl}
            displayWidth={scale * imageSize.width}
            imageWidth={imageSize.width}
            onSettled={(isLoaded) => setMissingUrl(isLoaded ? undefined : url)}
          />
          {annotations.map((annotation) => (
            <BoxOverlay
              key={annotation.id}
              annotation={
                draft && annotation === adjustable ? { ...annotation, box: draft.box } : annotation
              }
              imageSize={imageSize}
              isAdjustable={annotation === adjustable}
            />
          ))}
          {draft && isDrawing && (
            <BoxOverlay
              annotation={{ id: "draft", box: draft.box, tone: "accent", isSelected: true }}
              imageSize={imageSize}
            />
          )}
          {props.children}
        </div>
        {missingUrl === url && <EmptyState icon={ImageOff} title={common.imageMissing} />}
      </div>
      {hint && <p className={styles.hint}>{hint}</p>}
      <ZoomControls onZoom={viewport.zoom} onFit={() => viewport.fit(imageBox)} />
    </div>
  );
}
