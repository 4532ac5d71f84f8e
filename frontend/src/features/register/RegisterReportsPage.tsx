import { useMutation, useQuery, useSuspenseQuery } from "@tanstack/react-query";
import { Download, ExternalLink, FileText } from "lucide-react";
import { useState } from "react";
import { useNavigate } from "react-router";
import { api, type Schemas, unwrap } from "@/api/client";
import { isJobActive, jobsQuery, refreshJobs } from "@/api/jobs";
import { type Language, useLanguage, useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { formatBytes, formatDateTime } from "@/i18n/format";
import { AnchorButton, Button } from "@/ui/Button";
import { EmptyState } from "@/ui/EmptyState";
import { Select } from "@/ui/Field";
import { JobProgress } from "@/ui/JobProgress";
import { Card, Page } from "@/ui/Page";
import { messages } from "./messages";
import { useRegister } from "./queries";

export function useWriteReport() {
  const navigate = useNavigate();
  return useMutation({
    mutationFn: (body: Schemas["RegisterReportRequest"]) =>
      unwrap(api.POST("/api/register/reports", { body })),
    onSuccess() {
      navigate("/register/reports");
      return refreshJobs();
    },
  });
}

function ReportCard({ report: { name, files } }: { report: Schemas["RegisterReport"] }) {
  const common = useMessages(commonMessages);
  const openUrl = files[0]?.open_url;
  return (
    <Card
      title={name}
      description={files[0] && formatDateTime(files[0].modified)}
      actions={
        openUrl && (
          <AnchorButton icon={ExternalLink} href={openUrl} target="_blank">
            {common.open}
          </AnchorButton>
        )
      }
    >
      <div className="row wrap">
        {files.map((file) => (
          <AnchorButton key={file.name} icon={Download} href={file.download_url} download>
            {file.name} <span className="muted">{formatBytes(file.size_bytes)}</span>
          </AnchorButton>
        ))}
      </div>
    </Card>
  );
}

export function RegisterReportsPage() {
  const text = useMessages(messages);
  const { flights } = useRegister();
  const pageLanguage = useLanguage();
  const [chosenLanguage, setLanguage] = useState<Language>();
  const language = chosenLanguage ?? pageLanguage;
  const [flightId, setFlightId] = useState("");
  const { data: reports } = useSuspenseQuery({
    queryKey: ["jobs", "register-reports"], // Jobs write the reports.
    queryFn: () => unwrap(api.GET("/api/register/reports")),
    staleTime: 0,
  });
  const job = useQuery(jobsQuery).data?.find(({ kind }) => kind === "register_report");
  const { mutate, isPending } = useWriteReport();
  return (
    <Page
      title={text.reports}
      description={text.reportsHint}
      actions={
        <>
          <Select
            aria-label={text.flight}
            value={flightId}
            options={[
              ["", text.latestFlights],
              ...flights.toReversed().map(({ id, name }) => [String(id), name] as const),
            ]}
            onChange={setFlightId}
          />
          <Select
            aria-label={text.language}
            value={language}
            options={Object.entries({ en: "English", zh: "中文" })}
            onChange={(value) => setLanguage(value as Language)}
          />
          <Button
            variant="primary"
            icon={FileText}
            disabled={flights.length === 0}
            isBusy={isPending || (job && isJobActive(job))}
            onClick={() => mutate({ language, flight: Number(flightId) || null })}
          >
            {text.writeReport}
          </Button>
        </>
      }
    >
      {job && job.state !== "succeeded" && <JobProgress job={job} title={text.writeReport} />}
      {reports.map((report) => (
        <ReportCard key={report.name} report={report} />
      ))}
      {reports.length === 0 && <EmptyState icon={FileText} title={text.noReports} />}
    </Page>
  );
}
