import { type PointerEvent, useRef } from "react";
import type { Point } from "./geometry";
import type { Viewport } from "./useViewport";

/** What a press does. Without `onDrag`, dragging pans the view. */
export interface Gesture {
  /** `delta` is the offset from the start, in image pixels. */
  onDrag?: (delta: Point) => void;
  onDrop?: (delta: Point) => void;
  onClick?: () => void;
  onCancel?: () => void;
}

const DRAG_THRESHOLD_PX = 4;

function subtract(a: Point, b: Point): Point {
  return [a[0] - b[0], a[1] - b[1]];
}

/** Return pointer handlers that recognise clicks, drags and two-finger pinches. */
export function useGestures(viewport: Viewport, startGesture: (event: PointerEvent) => Gesture) {
  const pointers = useRef(new Map<number, Point>()).current;
  const press = useRef<{ gesture: Gesture; start: Point; hasMoved: boolean }>(undefined);

  function getImageDelta(point: Point, start: Point): Point {
    return subtract(point, start).map((value) => value / viewport.transform.scale) as Point;
  }

  function cancelPress(): void {
    press.current?.gesture.onCancel?.();
    press.current = undefined;
  }

  return {
    onPointerDown(event: PointerEvent) {
      if (event.button !== 0) return;
      const start = viewport.getViewportPoint(event);
      if (event.isPrimary) pointers.clear();
      pointers.set(event.pointerId, start);
      cancelPress();
      if (event.isPrimary) press.current = { gesture: startGesture(event), start, hasMoved: false };
      event.currentTarget.setPointerCapture(event.pointerId);
    },
    onPointerMove(event: PointerEvent) {
      const previous = pointers.get(event.pointerId);
      if (!previous) return;
      const point = viewport.getViewportPoint(event);
      pointers.set(event.pointerId, point);
      const anchor = [...pointers.values()].find((other) => other !== point);
      if (anchor) {
        const previousDistance = Math.hypot(...subtract(previous, anchor)) || 1;
        viewport.zoom(Math.hypot(...subtract(point, anchor)) / previousDistance, anchor);
      } else if (press.current) {
        const { gesture, start } = press.current;
        press.current.hasMoved ||= Math.hypot(...subtract(point, start)) > DRAG_THRESHOLD_PX;
        if (!press.current.hasMoved) return;
        if (gesture.onDrag) gesture.onDrag(getImageDelta(point, start));
        else viewport.pan(subtract(point, previous));
      }
    },
    onPointerUp(event: PointerEvent) {
      pointers.delete(event.pointerId);
      if (!press.current) return;
      const { gesture, start, hasMoved } = press.current;
      press.current = undefined;
      if (hasMoved) gesture.onDrop?.(getImageDelta(viewport.getViewportPoint(event), start));
      else gesture.onClick?.();
    },
    onPointerCancel(event: PointerEvent) {
      pointers.delete(event.pointerId);
      cancelPress();
    },
  };
}
