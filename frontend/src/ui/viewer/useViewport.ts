import { type RefObject, useEffect, useEffectEvent, useState } from "react";
import { useElementSize } from "@/hooks/useElementSize";
import { type Box, fitBox, type Point, panBy, type Transform, zoomAt } from "./geometry";

const WHEEL_ZOOM_RATE = 0.002;

/** Zoom and pan. The view fits `defaultBox` until the user moves it, and again for a new `key`. */
export function useViewport(ref: RefObject<HTMLElement | null>, defaultBox: Box, key: string) {
  const size = useElementSize(ref);
  const [manual, setManual] = useState<{ key: string; transform: Transform }>();
  if (manual && manual.key !== key) setManual(undefined);
  const fitted = fitBox(defaultBox, size);
  const center: Point = [size.width / 2, size.height / 2];

  function updateTransform(update: (transform: Transform) => Transform): void {
    setManual((previous) => ({ key, transform: update(previous?.transform ?? fitted) }));
  }

  function getViewportPoint({ clientX, clientY }: { clientX: number; clientY: number }): Point {
    const { left = 0, top = 0 } = ref.current?.getBoundingClientRect() ?? {};
    return [clientX - left, clientY - top];
  }

  function zoom(factor: number, point = center): void {
    updateTransform((transform) => zoomAt(transform, point, factor));
  }

  const handleWheel = useEffectEvent((event: WheelEvent) => {
    event.preventDefault();
    zoom(Math.exp(-event.deltaY * WHEEL_ZOOM_RATE), getViewportPoint(event));
  });
  useEffect(() => {
    // React's wheel listeners are passive, so they cannot stop the browser's own zoom.
    const element = ref.current;
    const listener = (event: WheelEvent) => handleWheel(event);
    element?.addEventListener("wheel", listener, { passive: false });
    return () => element?.removeEventListener("wheel", listener);
  }, [ref]);

  return {
    transform: manual?.transform ?? fitted,
    center,
    getViewportPoint,
    zoom,
    pan: (delta: Point) => updateTransform((transform) => panBy(transform, delta)),
    fit: (box: Box) => updateTransform(() => fitBox(box, size)),
  };
}

export type Viewport = ReturnType<typeof useViewport>;
