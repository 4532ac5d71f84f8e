import { useMessages } from "@/i18n";
import type { Point } from "@/ui/viewer/geometry";
import { zoneMessages } from "./messages";
import { computeMidpoint, splitEdge } from "./polygon";
import type { Shape, ZoneEditor } from "./useZoneEditor";
import styles from "./zones.module.css";

export const ZONE_TONES = { zone: "accent", ignore: "warning" } as const;

export function buildPosition([x, y]: Point) {
  return { left: `${100 * x}%`, top: `${100 * y}%` };
}

/** The buttons of a shape's vertices and edges. Their pointer input goes to the canvas. */
function Handles({ editor, shape: { kind, points } }: { editor: ZoneEditor; shape: Shape }) {
  const text = useMessages(zoneMessages);
  return [...points.entries()].map(([index, point]) => (
    <span key={index} data-tone={ZONE_TONES[kind]}>
      <button
        type="button"
        className={styles.handle}
        style={buildPosition(point)}
        aria-label={text.corner(index + 1)}
        aria-pressed={!editor.isDrawing && index === editor.vertexIndex}
        tabIndex={editor.isDrawing ? -1 : 0}
        data-vertex={index}
        onFocus={() => editor.selectVertex(index)}
        onClick={({ detail }) => detail === 0 && editor.saveDraft()}
      />
      {!editor.isDrawing && (
        <button
          type="button"
          className={styles.handle}
          style={buildPosition(computeMidpoint(points, index))}
          aria-label={text.insertCorner(index + 1)}
          data-edge={index}
          onClick={({ detail }) => {
            if (detail > 0) return;
            editor.setPoints(splitEdge(points, index));
            editor.selectVertex(index + 1);
          }}
        />
      )}
    </span>
  ));
}

/** The saved zones, and above them the selected or drawn one. */
export function ZoneShapes({ editor, isSuspended }: { editor: ZoneEditor; isSuspended: boolean }) {
  const text = useMessages(zoneMessages);
  const { shape, hasConflict } = editor;
  const liveZones = editor.zones.flatMap((zone) =>
    zone.points ? { ...zone, points: zone.points } : [],
  );
  const otherZones = liveZones.filter(({ id }) => hasConflict || id !== shape?.base?.id);
  return (
    <>
      <svg className={styles.shapes} viewBox="0 0 1 1" preserveAspectRatio="none" aria-hidden>
        {otherZones.map(({ id, kind, points }) => (
          <polygon
            key={id}
            points={points.join(" ")}
            data-zone={id}
            data-tone={isSuspended ? "neutral" : ZONE_TONES[kind]}
            data-suspended={isSuspended}
          />
        ))}
        {shape && (
          <polygon
            points={shape.points.join(" ")}
            data-selected
            data-tone={isSuspended && !editor.hasDraft ? "neutral" : ZONE_TONES[shape.kind]}
            data-suspended={isSuspended && !editor.hasDraft}
          />
        )}
      </svg>
      {otherZones.map((zone) => (
        <span
          key={zone.id}
          className={styles.label}
          style={buildPosition(zone.points.reduce((a, b) => (b[0] + b[1] < a[0] + a[1] ? b : a)))}
          data-tone={isSuspended ? "neutral" : ZONE_TONES[zone.kind]}
        >
          {editor.formatName(zone)}
          {isSuspended && ` · ${text.suspended}`}
        </span>
      ))}
      {shape && <Handles editor={editor} shape={shape} />}
    </>
  );
}
