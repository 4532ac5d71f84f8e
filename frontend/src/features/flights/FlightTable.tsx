import { Cctv, Drone, FileText, ImagePlus } from "lucide-react";
import { Link } from "react-router";
import type { Schemas } from "@/api/client";
import { buildRunPath } from "@/api/run";
import { useMessages } from "@/i18n";
import { formatCount, formatDate } from "@/i18n/format";
import { LinkButton } from "@/ui/Button";
import { ProgressWithCount } from "@/ui/ProgressBar";
import { type Column, Table } from "@/ui/Table";
import { messages } from "./messages";

type RunListItem = Schemas["RunListItem"];

export function FlightTable({ runs }: { runs: RunListItem[] }) {
  const text = useMessages(messages);
  const columns: Column<RunListItem>[] = [
    {
      header: text.name,
      renderCell: ({ id, name, kind }) => (
        <Link to={buildRunPath(id)} className="row">
          {kind === "watch" ? <Cctv /> : <Drone />}
          <strong className="truncate">{name}</strong>
        </Link>
      ),
    },
    {
      header: text.date,
      width: 110,
      renderCell: ({ first_capture }) => (first_capture ? formatDate(first_capture) : "–"),
    },
    {
      header: text.model,
      renderCell: ({ model, effort }) => (
        <span className="muted">
          {model} · {text.efforts[effort as keyof typeof text.efforts]}
        </span>
      ),
    },
    {
      header: text.photos,
      width: 80,
      isNumeric: true,
      renderCell: (run) => formatCount(run.photo_count),
    },
    {
      header: text.progress,
      width: 200,
      renderCell: ({ finding_count, open_count }) => (
        <ProgressWithCount
          label={text.progress}
          value={finding_count - open_count}
          max={finding_count}
        />
      ),
    },
    {
      header: text.actions,
      width: 170,
      renderCell: ({ id, kind }) => (
        <div className="row">
          <LinkButton variant="ghost" icon={FileText} to={buildRunPath(id, "reports")}>
            {text.reports}
          </LinkButton>
          {kind === "flight" && (
            <LinkButton
              variant="ghost"
              icon={ImagePlus}
              label={text.addPhotos}
              to={`?import=${id}`}
            />
          )}
        </div>
      ),
    },
  ];
  return (
    <Table
      label={text.flights}
      columns={columns}
      rows={runs}
      rowHeight={52}
      getRowKey={({ id }) => id}
    />
  );
}
