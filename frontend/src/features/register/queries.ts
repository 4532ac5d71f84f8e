import { queryOptions, useMutation, useSuspenseQuery } from "@tanstack/react-query";
import { api, type Schemas, unwrap } from "@/api/client";
import { INLINE_ERROR, queryClient } from "@/api/queryClient";
import { getReviewer } from "@/app/preferences";
import { buildSearch, type SearchChanges } from "@/hooks/useSearchState";
import { getMessages, useLanguage } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { messages } from "./messages";

export type Defect = Schemas["DefectRecord"];
export type DefectChange = Schemas["DefectChange"];
export type Flight = Schemas["FlightView"];

const registerQuery = queryOptions({
  queryKey: ["register", "summary"],
  queryFn: () => unwrap(api.GET("/api/register")),
});

export const lineCountsQuery = queryOptions({
  queryKey: ["register", "lines"],
  queryFn: () => unwrap(api.GET("/api/register/lines")),
});

export const towerCountsQuery = queryOptions({
  queryKey: ["register", "towers"],
  queryFn: () => unwrap(api.GET("/api/register/towers")),
});

export function useRegister(): Schemas["RegisterView"] {
  return useSuspenseQuery(registerQuery).data;
}

export function refreshRegister(): Promise<void> {
  return queryClient.invalidateQueries({ queryKey: ["register"] });
}

/** Return a function that gives the display name of a class of the register. */
export function useDefectClassNames(): (label: string) => string {
  const { classes } = useRegister();
  const language = useLanguage();
  return (label) => classes[label]?.display_names[language] ?? label;
}

/** The server refuses the change if the defect no longer has `version`. */
export function useChangeDefect(defectId: string, { hasInlineError = false } = {}) {
  return useMutation({
    mutationFn: ({ version, change }: { version: number; change: DefectChange }) =>
      unwrap(
        api.POST("/api/register/defects/{defect_id}", {
          params: { path: { defect_id: defectId } },
          body: { reviewer: getReviewer(), version, change },
        }),
      ),
    onSettled: refreshRegister,
    meta: hasInlineError ? INLINE_ERROR : undefined,
  });
}

export function buildDefectPath(defectId: string): string {
  return `/register/defects/${defectId}`;
}

export function buildDefectListPath(filters: SearchChanges = {}): string {
  return `/register/defects${buildSearch(filters)}`;
}

export function buildTowerHistoryPath(towerId: number): string {
  return `/register/towers/${towerId}`;
}

export function formatLine(line: string): string {
  return line || getMessages(messages).unnamedLine;
}

export function formatDefectTower({ line, tower }: Pick<Defect, "line" | "tower">): string {
  return tower ? `${line} ${tower}`.trim() : getMessages(commonMessages).unassigned;
}
