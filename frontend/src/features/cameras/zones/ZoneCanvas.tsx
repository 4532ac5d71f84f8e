import { type PointerEvent, useEffect, useRef, useState } from "react";
import { useRunId } from "@/api/run";
import { useShortcuts } from "@/hooks/useShortcuts";
import { useMessages } from "@/i18n";
import { type Box, type Point, toImagePoint } from "@/ui/viewer/geometry";
import viewerStyles from "@/ui/viewer/ImageViewer.module.css";
import { type Gesture, useGestures } from "@/ui/viewer/useGestures";
import { useViewport } from "@/ui/viewer/useViewport";
import { ZoomControls } from "@/ui/viewer/ZoomControls";
import { buildCameraImageUrl, type Camera } from "../api";
import { messages } from "../messages";
import { zoneMessages } from "./messages";
import { clampToFrame, moveVertices, splitEdge } from "./polygon";
import type { ZoneEditor } from "./useZoneEditor";
import { buildPosition, ZoneShapes } from "./ZoneShapes";
import styles from "./zones.module.css";

const MARGIN_FRACTION = 0.02; // Leaves room for the handles on the image's border.
const KEY_STEPS = { "": 0.01, "shift+": 0.1 };
const ARROWS = {
  arrowleft: [-1, 0],
  arrowright: [1, 0],
  arrowup: [0, -1],
  arrowdown: [0, 1],
} as const;

/** Return the keyboard's crosshair, and bind the keys that draw and edit. */
function useZoneKeys(editor: ZoneEditor): Point | undefined {
  const { shape, selected, isDrawing, hasDraft, vertexIndex } = editor;
  const [cursor, setCursor] = useState<Point>();
  if (cursor && !isDrawing) setCursor(undefined);

  function moveByKey(delta: Point): void {
    const [x, y] = cursor ?? [0.5, 0.5];
    if (isDrawing) setCursor(clampToFrame([x + delta[0], y + delta[1]]));
    else if (shape) editor.setPoints(moveVertices(shape.points, delta, vertexIndex));
  }
  function deleteByKey(): void {
    if (hasDraft || vertexIndex !== undefined) editor.removeVertex();
    else if (selected?.points) editor.requestDeletion(selected);
  }
  const arrowShortcuts = Object.entries(KEY_STEPS).flatMap(([prefix, step]) =>
    Object.entries(ARROWS).map(([key, [x, y]]) => [
      prefix + key,
      shape && (() => moveByKey([x * step, y * step])),
    ]),
  );
  useShortcuts({
    ...Object.fromEntries(arrowShortcuts),
    " ": isDrawing ? () => (cursor ? editor.appendVertex(cursor) : moveByKey([0, 0])) : undefined,
    enter: editor.saveDraft,
    escape: editor.discardDraft,
    delete: deleteByKey,
    backspace: deleteByKey,
    "ctrl+z": () =>
      hasDraft ? isDrawing && editor.removeVertex() : selected && editor.undoZone(selected),
  });
  return cursor;
}

/** The camera's newest image, on which zones are selected, drawn and reshaped. */
export function ZoneCanvas({ camera, editor }: { camera: Camera; editor: ZoneEditor }) {
  const text = useMessages(zoneMessages);
  const consoleText = useMessages(messages);
  const runId = useRunId();
  const ref = useRef<HTMLDivElement>(null);
  const [{ width, height }, setImageSize] = useState({ width: 1280, height: 720 });
  const margin = MARGIN_FRACTION * width;
  const fittedBox: Box = [-margin, -margin, width + margin, height + margin];
  const viewport = useViewport(ref, fittedBox, `${width} ${height}`);
  const { scale, left, top } = viewport.transform;
  const { shape, isDrawing } = editor;
  const cursor = useZoneKeys(editor);

  // The focused button would take Space and Enter, and Tab should reach the vertices next.
  const shapeKey = shape && (shape.base?.id ?? shape.kind);
  useEffect(() => {
    if (shapeKey) ref.current?.focus();
  }, [shapeKey]);

  const toFraction = ([x, y]: Point): Point => [x / width, y / height];

  function createDragGesture(points: Point[], index?: number): Gesture {
    const movePoints = (delta: Point) =>
      editor.setPoints(moveVertices(points, toFraction(delta), index));
    editor.selectVertex(index);
    return { onDrag: movePoints, onDrop: movePoints };
  }

  const pointerHandlers = useGestures(viewport, (event: PointerEvent) => {
    const { vertex, edge, zone, selected } = (event.target as HTMLElement).dataset;
    if (shape && isDrawing) {
      const point = toFraction(toImagePoint(viewport.transform, viewport.getViewportPoint(event)));
      // The second click of a double click hits the last vertex.
      const isEndVertex = [0, shape.points.length - 1].includes(Number(vertex));
      return { onClick: () => (isEndVertex ? editor.saveDraft() : editor.appendVertex(point)) };
    }
    if (shape && vertex) return createDragGesture(shape.points, Number(vertex));
    if (shape && edge) {
      return createDragGesture(splitEdge(shape.points, Number(edge)), Number(edge) + 1);
    }
    if (shape && selected) return createDragGesture(shape.points);
    return { onClick: () => editor.hasDraft || editor.selectZone(zone) };
  });

  return (
    <div className={viewerStyles.viewer}>
      <div
        ref={ref}
        role="application"
        aria-label={text.canvas}
        tabIndex={-1}
        className={`${viewerStyles.viewport} ${styles.canvas}`}
        data-drawing={isDrawing}
        onMouseDown={(event) => {
          event.preventDefault(); // Keeps the focus off the handles, which would take Space.
          ref.current?.focus();
        }}
        {...pointerHandlers}
      >
        <div
          className={styles.stage}
          data-testid="zone-stage"
          style={{ left, top, width: scale * width, height: scale * height }}
        >
          {camera.image_time ? (
            <img
              src={buildCameraImageUrl(runId, camera, "full")}
              alt=""
              draggable={false}
              onLoad={({ currentTarget: { naturalWidth, naturalHeight } }) =>
                setImageSize({ width: naturalWidth, height: naturalHeight })
              }
            />
          ) : (
            consoleText.noImage
          )}
          <ZoneShapes editor={editor} isSuspended={camera.are_zones_suspended} />
          {cursor && <span className={styles.cursor} style={buildPosition(cursor)} />}
        </div>
      </div>
      <ZoomControls onZoom={viewport.zoom} onFit={() => viewport.fit(fittedBox)} />
    </div>
  );
}
