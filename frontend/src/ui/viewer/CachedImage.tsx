import { useEffectEvent, useLayoutEffect, useRef } from "react";
import { connectionStore } from "@/api/liveUpdates";
import { useStore } from "@/hooks/store";
import { loadImage } from "./imageCache";

interface CachedImageProps {
  url: string;
  className?: string;
  onSettled?: (image: HTMLImageElement) => void;
}

/** Show an image of the prefetch cache. A URL can be shown in only one element at a time. */
export function CachedImage({ url, className, onSettled }: CachedImageProps) {
  const ref = useRef<HTMLDivElement>(null);
  const { connectionCount } = useStore(connectionStore);
  const handleSettled = useEffectEvent((image: HTMLImageElement) => onSettled?.(image));
  // biome-ignore lint/correctness/useExhaustiveDependencies: A reconnection retries a failed image.
  useLayoutEffect(() => {
    const image = loadImage(url);
    const controller = new AbortController();
    ref.current?.replaceChildren(image);
    if (image.complete) handleSettled(image);
    for (const type of ["load", "error"]) {
      image.addEventListener(type, () => handleSettled(image), { signal: controller.signal });
    }
    return () => controller.abort();
  }, [url, connectionCount]);
  return <div ref={ref} className={className} />;
}
