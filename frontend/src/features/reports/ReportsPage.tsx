import { useMutation, useQuery, useSuspenseQuery } from "@tanstack/react-query";
import { Download, ExternalLink, FileText } from "lucide-react";
import { useState } from "react";
import { api, type Schemas, unwrap } from "@/api/client";
import { isJobActive, jobsQuery, refreshJobs } from "@/api/jobs";
import { buildRunParams, useRun } from "@/api/run";
import { type Language, useLanguage, useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { formatBytes, formatDateTime } from "@/i18n/format";
import { AnchorButton, Button } from "@/ui/Button";
import { EmptyState } from "@/ui/EmptyState";
import { Select } from "@/ui/Field";
import { JobProgress } from "@/ui/JobProgress";
import { Card, Page } from "@/ui/Page";
import { type Column, Table } from "@/ui/Table";
import { messages } from "./messages";
import { UnreadFiles } from "./UnreadFiles";

type Report = Schemas["ReportView"];

function ReportTable({ reports }: { reports: Report[] }) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const columns: Column<Report>[] = [
    { header: text.file, renderCell: ({ name }) => <strong>{name}</strong> },
    {
      header: text.contents,
      renderCell: ({ format }) => <span className="muted">{text.formats[format]}</span>,
    },
    {
      header: text.size,
      width: 90,
      isNumeric: true,
      renderCell: (report) => formatBytes(report.size_bytes),
    },
    { header: text.written, width: 170, renderCell: ({ modified }) => formatDateTime(modified) },
    {
      header: text.actions,
      width: 230,
      renderCell: ({ open_url, download_url }) => (
        <div className="row">
          <AnchorButton variant="ghost" icon={Download} href={download_url} download>
            {common.download}
          </AnchorButton>
          {open_url && (
            <AnchorButton variant="ghost" icon={ExternalLink} href={open_url} target="_blank">
              {common.open}
            </AnchorButton>
          )}
        </div>
      ),
    },
  ];
  return (
    <Table label={text.reports} columns={columns} rows={reports} getRowKey={({ name }) => name} />
  );
}

export function ReportsPage() {
  const text = useMessages(messages);
  const run = useRun();
  const pageLanguage = useLanguage();
  const [chosenLanguage, setLanguage] = useState<Language>();
  const language = chosenLanguage ?? pageLanguage;
  const { data: reports } = useSuspenseQuery({
    queryKey: ["jobs", "reports", run.id], // Jobs write the reports.
    queryFn: () => unwrap(api.GET("/api/runs/{run_id}/reports", buildRunParams(run.id))),
    staleTime: 0,
  });
  const job = useQuery(jobsQuery).data?.find(
    ({ run_id, kind }) => run_id === run.id && kind === "report",
  );
  const write = useMutation({
    mutationFn: () =>
      unwrap(
        api.POST("/api/runs/{run_id}/reports", { ...buildRunParams(run.id), body: { language } }),
      ),
    onSuccess: refreshJobs,
  });
  return (
    <Page
      title={text.reports}
      description={text.description}
      actions={
        <>
          <Select
            aria-label={text.language}
            value={language}
            options={[
              ["en", "English"],
              ["zh", "中文"],
            ]}
            onChange={(value) => setLanguage(value as Language)}
          />
          <Button
            variant="primary"
            icon={FileText}
            isBusy={write.isPending || (job && isJobActive(job))}
            onClick={() => write.mutate()}
          >
            {text.write}
          </Button>
        </>
      }
    >
      {job && <JobProgress job={job} title={text.write} />}
      {reports.length > 0 ? (
        <ReportTable reports={reports} />
      ) : (
        <EmptyState icon={FileText} title={text.empty} />
      )}
      {run.unread_count > 0 && (
        <Card title={text.unread} description={text.unreadHint}>
          <UnreadFiles />
        </Card>
      )}
    </Page>
  );
}
