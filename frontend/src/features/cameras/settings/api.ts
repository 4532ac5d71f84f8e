import { queryOptions } from "@tanstack/react-query";
import { api, type Schemas, unwrap } from "@/api/client";
import { queryClient } from "@/api/queryClient";

export type CameraConfig = Schemas["CameraConfigView"];
export type CameraSettings = Schemas["CameraSettings"];
export type SiteSettings = Schemas["SiteSettings"];

export const serviceQuery = queryOptions({
  queryKey: ["watch", "service"],
  queryFn: () => unwrap(api.GET("/api/watch/service")),
});

export function refreshSettings(): Promise<void> {
  return queryClient.invalidateQueries({ queryKey: ["watch"] });
}

export async function updateService(body: Schemas["WatchServiceRequest"]): Promise<void> {
  await unwrap(api.POST("/api/watch/service", { body }));
  await refreshSettings();
}

/** Without `runId`, the request concerns the workspace's cameras.toml. */
export function buildConfigParams(runId?: string) {
  return { params: { query: { run_id: runId } } };
}

export function createConfigQuery(runId?: string) {
  return queryOptions({
    queryKey: ["watch", "config", runId],
    queryFn: () => unwrap(api.GET("/api/watch/config", buildConfigParams(runId))),
  });
}
