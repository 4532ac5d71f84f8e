import { queryOptions, useSuspenseQuery } from "@tanstack/react-query";
import { api, type Schemas, unwrap } from "./client";

export type Application = Schemas["ApplicationView"];

export const applicationQuery = queryOptions({
  queryKey: ["application"],
  queryFn: () => unwrap(api.GET("/api/application")),
  gcTime: Infinity,
});

export function useApplication(): Application {
  return useSuspenseQuery(applicationQuery).data;
}
