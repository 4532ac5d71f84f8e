import type { Schemas } from "@/api/client";
import { GRADE_TONES } from "@/ui/tone";
import { messages } from "../messages";

export type Selection = Schemas["DefectSelection"];

/** An empty value would remove the parameter, so the line without a name needs its own value. */
export const UNNAMED_LINE = " ";

const FLAGS: Record<string, Selection> = {
  overdue: { overdue: true },
  unconfirmed: { confirmed: false },
  rejected_before: { rejected_before: true },
};

export function findKey<Key extends string>(options: Record<Key, unknown>, text: string | null) {
  return text !== null && Object.hasOwn(options, text) ? (text as Key) : undefined;
}

/** Return the filters in the URL. An unknown value counts as absent. */
export function parseSelection(parameters: URLSearchParams): Selection {
  const { statuses, statusGroups } = messages.en;
  const status = findKey({ ...statuses, ...statusGroups }, parameters.get("status")) ?? "open";
  const line = parameters.get("line") || undefined;
  return {
    line: line === UNNAMED_LINE ? "" : line,
    label: parameters.get("class") || undefined,
    grade: findKey(GRADE_TONES, parameters.get("grade")),
    status: status === "all" ? undefined : status,
    search: parameters.get("search") || undefined,
    ...FLAGS[findKey(FLAGS, parameters.get("flag")) ?? ""],
  };
}
