import { useQuery } from "@tanstack/react-query";
import { Drone, Plus } from "lucide-react";
import { Link } from "react-router";
import { isJobActive, jobsQuery } from "@/api/jobs";
import { buildRunPath, runsQuery } from "@/api/run";
import { useMessages } from "@/i18n";
import { formatCount } from "@/i18n/format";
import { Badge } from "@/ui/Badge";
import { Button } from "@/ui/Button";
import { EmptyState } from "@/ui/EmptyState";
import { JobProgress } from "@/ui/JobProgress";
import { Card, Page } from "@/ui/Page";
import { ProgressWithCount } from "@/ui/ProgressBar";
import { type Column, Table } from "@/ui/Table";
import { messages } from "../messages";
import { type Flight, formatLine, useRegister } from "../queries";
import { AddRunButton, useAddRun } from "./AddRunButton";

function FlightTable({ flights }: { flights: Flight[] }) {
  const text = useMessages(messages);
  const columns: Column<Flight>[] = [
    {
      header: text.flight,
      renderCell: ({ name, run_id }) =>
        run_id ? (
          <Link to={buildRunPath(run_id)}>{name}</Link>
        ) : (
          <>
            {name} <Badge>{text.runMissing}</Badge>
          </>
        ),
    },
    { header: text.date, width: 110, renderCell: ({ flown_on }) => flown_on },
    { header: text.lines, renderCell: ({ lines }) => lines.map(formatLine).join(", ") },
    { header: text.model, renderCell: ({ model }) => <span className="muted">{model}</span> },
    {
      header: text.photos,
      width: 80,
      isNumeric: true,
      renderCell: ({ photo_count }) => formatCount(photo_count),
    },
    {
      header: text.reviewed,
      width: 200,
      renderCell: ({ reviewed_count, finding_count }) => (
        <ProgressWithCount label={text.reviewed} value={reviewed_count} max={finding_count} />
      ),
    },
  ];
  return <Table label={text.flights} columns={columns} rows={flights} getRowKey={({ id }) => id} />;
}

export function RegisterFlightsPage() {
  const text = useMessages(messages);
  const { flights } = useRegister();
  const { data: jobs = [] } = useQuery(jobsQuery);
  const addRun = useAddRun();
  const isCovered = (runId: string) =>
    flights.some(({ run_id }) => run_id === runId) ||
    jobs.some((job) => job.run_id === runId && isJobActive(job));
  const otherRuns = useQuery(runsQuery).data?.items.filter(({ id }) => !isCovered(id)) ?? [];
  return (
    <Page title={text.flights} actions={<AddRunButton />}>
      {jobs
        .filter(({ kind }) => kind === "register")
        .map((job) => (
          <JobProgress key={job.id} job={job} />
        ))}
      {flights.length > 0 ? (
        <FlightTable flights={flights.toReversed()} />
      ) : (
        <EmptyState icon={Drone} title={text.empty} description={text.emptyHint} />
      )}
      {otherRuns.length > 0 && (
        <Card title={text.notInRegister}>
          {otherRuns.map(({ id, name }) => (
            <div key={id} className="row">
              <Link to={buildRunPath(id)} className="grow truncate">
                {name}
              </Link>
              <Button icon={Plus} onClick={() => addRun.mutate({ run_id: id })}>
                {text.addToRegister}
              </Button>
            </div>
          ))}
        </Card>
      )}
    </Page>
  );
}
