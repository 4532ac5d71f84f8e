import createClient from "openapi-fetch";
import { ApiError } from "./errors";
import type { components, paths } from "./schema";

export type Schemas = components["schemas"];

export const api = createClient<paths>();

interface ApiResult<T> {
  data?: T;
  error?: unknown;
  response: Response;
}

/** Return the body of a request made with `api`, or throw an `ApiError`. */
export async function unwrap<T>(request: Promise<ApiResult<T>>): Promise<T> {
  const { data, error, response } = await request.catch((cause: Error) => {
    throw cause.name === "AbortError" ? cause : new ApiError({ code: "offline" });
  });
  if (response.ok) return data as T;
  const hasCode = error instanceof Object && "code" in error;
  throw new ApiError(
    hasCode
      ? (error as Schemas["ErrorResponse"])
      : { code: "internal_error", detail: `HTTP ${response.status}` },
  );
}
