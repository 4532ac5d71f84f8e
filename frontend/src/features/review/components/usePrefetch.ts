import { useEffect } from "react";
import { prefetchImages } from "@/ui/viewer/imageCache";

export const PREFETCH_COUNT = 4;

/** Load `urlGroups` in order. The first group is the one on screen. */
export function usePrefetch(urlGroups: string[][]): void {
  const urlGroupsJson = JSON.stringify(urlGroups);
  useEffect(() => {
    const controller = new AbortController();
    prefetchImages(JSON.parse(urlGroupsJson), controller.signal);
    return () => controller.abort();
  }, [urlGroupsJson]);
}
