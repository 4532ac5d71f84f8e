import { useSuspenseQuery } from "@tanstack/react-query";
import { ChartColumn } from "lucide-react";
import { useRunId } from "@/api/run";
import { useMessages } from "@/i18n";
import { EmptyState } from "@/ui/EmptyState";
import { Page } from "@/ui/Page";
import { createCountsQuery } from "../api";
import { messages } from "../messages";
import { HourlyTable } from "./HourlyTable";

export function CountsPage() {
  const text = useMessages(messages);
  const rows = useSuspenseQuery(createCountsQuery(useRunId())).data;
  return (
    <Page title={text.byHour} description={text.byHourHint}>
      {rows.length > 0 ? (
        <HourlyTable rows={rows} hasCameraColumn />
      ) : (
        <EmptyState icon={ChartColumn} title={text.noEvents} />
      )}
    </Page>
  );
}
