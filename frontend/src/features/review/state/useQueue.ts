import { useMemo } from "react";
import { useSearchParams } from "react-router";
import { buildQueue, type Filters, parseFilters } from "./queue";
import { useFindings } from "./useFindings";

/** Return the findings that the URL's filters select, in an order that is stable until they change. */
export function useQueue() {
  const data = useFindings();
  const { findings, towers } = data;
  const filtersJson = JSON.stringify(parseFilters(useSearchParams()[0]));
  const { filters, ranks } = useMemo(
    () => ({ filters: JSON.parse(filtersJson) as Filters, ranks: new Map<string, number>() }),
    [filtersJson],
  );
  const queue = useMemo(
    () => buildQueue(findings.values(), towers.keys(), filters, ranks),
    [findings, towers, filters, ranks],
  );
  return { ...data, filters, queue };
}
