import type { Size } from "@/hooks/useElementSize";
import type { Tone } from "../tone";
import { ALL_SIDES, type Box } from "./geometry";
import styles from "./ImageViewer.module.css";

export interface Annotation {
  id: string;
  box: Box;
  label?: string;
  tone: Tone;
  isDashed?: boolean;
  /** Emphasised, and adjustable if the viewer has `onAdjust`. */
  isSelected?: boolean;
}

const CORNERS = [
  [0, 1],
  [2, 1],
  [0, 3],
  [2, 3],
];

interface BoxOverlayProps {
  annotation: Annotation;
  imageSize: Size;
  isAdjustable?: boolean;
}

/** One box. Each part with `data-sides` drags those sides of it. */
export function BoxOverlay({ annotation, imageSize, isAdjustable }: BoxOverlayProps) {
  const [x0, y0, x1, y1] = annotation.box;
  const toPercent = (value: number, total: number) => `${(100 * value) / total}%`;
  return (
    <div
      className={styles.box}
      data-annotation={annotation.id}
      data-tone={annotation.tone}
      data-dashed={annotation.isDashed}
      data-selected={annotation.isSelected}
      data-at-top={y0 < imageSize.height / 25}
      style={{
        left: toPercent(x0, imageSize.width),
        top: toPercent(y0, imageSize.height),
        width: toPercent(x1 - x0, imageSize.width),
        height: toPercent(y1 - y0, imageSize.height),
      }}
    >
      {annotation.label && (
        <span data-sides={isAdjustable ? ALL_SIDES : undefined}>{annotation.label}</span>
      )}
      {isAdjustable && CORNERS.map((sides) => <i key={String(sides)} data-sides={sides} />)}
    </div>
  );
}
