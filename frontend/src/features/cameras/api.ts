import { queryOptions, useMutation, useSuspenseQuery } from "@tanstack/react-query";
import { api, type Schemas, unwrap } from "@/api/client";
import { queryClient } from "@/api/queryClient";
import { buildRunParams, buildRunPath, useRunId } from "@/api/run";
import { getReviewer } from "@/app/preferences";
import type { SearchChanges } from "@/hooks/useSearchState";

export type ConsoleState = Schemas["ConsoleView"];
export type Camera = Schemas["CameraView"];
export type CameraEvent = Schemas["CameraEventView"];
export type ImageKind = Schemas["CameraEventDetails"]["images"][number];
type ImageSize = "thumbnail" | "full";

export const EVENT_PAGE_SIZE = 100;

export function createConsoleQuery(runId: string) {
  return queryOptions({
    queryKey: ["cameras", runId, "console"],
    queryFn: () => unwrap(api.GET("/api/runs/{run_id}/cameras", buildRunParams(runId))),
  });
}

export function useConsole(): ConsoleState {
  return useSuspenseQuery(createConsoleQuery(useRunId())).data;
}

export function createEventsQuery(
  runId: string,
  query: { camera_id?: number; unacknowledged_only?: boolean; offset?: number; limit: number },
) {
  const params = { path: { run_id: runId }, query };
  return queryOptions({
    queryKey: ["cameras", runId, "events", query],
    queryFn: () => unwrap(api.GET("/api/runs/{run_id}/camera-events", { params })),
  });
}

/** Counts change only with events and decisions, so new images do not refetch them. */
export function createCountsQuery(runId: string) {
  return queryOptions({
    queryKey: ["run", runId, "camera-counts"],
    queryFn: () =>
      unwrap(api.GET("/api/runs/{run_id}/camera-events/counts", buildRunParams(runId))),
  });
}

export function refreshCameras(runId: string): Promise<void> {
  return queryClient.invalidateQueries({ queryKey: ["cameras", runId] });
}

export function useAcknowledgement(): (events: CameraEvent[]) => void {
  const runId = useRunId();
  return useMutation({
    mutationFn: (events: CameraEvent[]) =>
      unwrap(
        api.POST("/api/runs/{run_id}/camera-events/acknowledge", {
          ...buildRunParams(runId),
          body: { ids: events.map(({ id }) => id), operator: getReviewer() },
        }),
      ),
    onSettled: () => refreshCameras(runId),
  }).mutate;
}

export function buildConsolePath(runId: string, page?: string | number, search?: SearchChanges) {
  return buildRunPath(runId, page === undefined ? "cameras" : `cameras/${page}`, search);
}

export function buildCameraImageUrl(runId: string, camera: Camera, size: ImageSize): string {
  const version = Date.parse(camera.image_time ?? "");
  return `/api/runs/${runId}/cameras/${camera.id}/image?size=${size}&v=${version}`;
}

export function buildEventCloseUpUrl(runId: string, { id }: CameraEvent): string {
  return `/api/runs/${runId}/camera-events/${id}/close-up`;
}

export function buildEventImageUrl(
  runId: string,
  { id }: CameraEvent,
  kind: ImageKind,
  size: ImageSize,
): string {
  return `/api/runs/${runId}/camera-events/${id}/images/${kind}?size=${size}`;
}
