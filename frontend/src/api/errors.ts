import { getMessages } from "@/i18n";
import type { Schemas } from "./client";
import { type ErrorCode, errorMessages } from "./errorMessages";

type ErrorBody = Partial<Omit<Schemas["ErrorResponse"], "code">> & { code: ErrorCode };

/** Return the message of an error from the server, in the current language. */
export function describeError({ code, params, localized_detail, ...body }: ErrorBody): string {
  const detail = localized_detail ? getMessages(localized_detail) : (body.detail ?? "");
  const values: Record<string, string | number> = { ...params, detail };
  const template = getMessages(errorMessages)[code];
  return template.replace(/\{(\w+)\}/g, (_, name: string) => String(values[name] ?? "")).trim();
}

export class ApiError extends Error {
  readonly body: ErrorBody;

  constructor(body: ErrorBody) {
    super(describeError(body));
    this.body = body;
  }
}
