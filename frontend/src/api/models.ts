import { queryOptions } from "@tanstack/react-query";
import { api, unwrap } from "./client";

export const modelsQuery = queryOptions({
  queryKey: ["models"],
  queryFn: () => unwrap(api.GET("/api/models")),
  staleTime: 0, // No event announces a copied model file.
});
