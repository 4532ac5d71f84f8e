import { queryOptions } from "@tanstack/react-query";
import { api, type Schemas, unwrap } from "./client";
import { queryClient } from "./queryClient";

export type Job = Schemas["JobView"];

/** All jobs, newest first. */
export const jobsQuery = queryOptions({
  queryKey: ["jobs"],
  queryFn: () => unwrap(api.GET("/api/jobs")),
});

export function isJobActive({ state }: Job): boolean {
  return state === "queued" || state === "running";
}

export function refreshJobs(): Promise<void> {
  return queryClient.invalidateQueries(jobsQuery);
}
