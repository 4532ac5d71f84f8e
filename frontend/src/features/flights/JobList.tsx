import { useQuery } from "@tanstack/react-query";
import { History, ScanSearch } from "lucide-react";
import { isJobActive, type Job, jobsQuery } from "@/api/jobs";
import { buildRunPath } from "@/api/run";
import { useSearchState } from "@/hooks/useSearchState";
import { useMessages } from "@/i18n";
import { Button, LinkButton } from "@/ui/Button";
import { JobProgress } from "@/ui/JobProgress";
import { Card } from "@/ui/Page";
import { messages } from "./messages";

/** The active jobs and the latest one, or with `?jobs=all` the whole history. */
export function JobList() {
  const text = useMessages(messages);
  const [parameters, updateSearch] = useSearchState();
  const isAllShown = parameters.get("jobs") === "all";
  const isListed = ({ kind, state }: Job) =>
    kind === "inspect" || (kind in text.jobKinds && state !== "succeeded");
  const jobs = useQuery(jobsQuery).data?.filter(isListed) ?? [];
  const shownJobs = jobs.filter((job, index) => isAllShown || index === 0 || isJobActive(job));
  if (jobs.length === 0) return null;
  return (
    <Card
      title={text.jobs}
      actions={
        (isAllShown || shownJobs.length < jobs.length) && (
          <Button
            variant="ghost"
            icon={History}
            aria-pressed={isAllShown}
            onClick={() => updateSearch({ jobs: isAllShown ? null : "all" })}
          >
            {text.showAllJobs}
          </Button>
        )
      }
    >
      {shownJobs.map((job) => (
        <JobProgress
          key={job.id}
          job={job}
          title={[job.name, text.jobKinds[job.kind]].filter(Boolean).join(" · ")}
        >
          {job.run_id && (
            <LinkButton icon={ScanSearch} to={buildRunPath(job.run_id)}>
              {text.review}
            </LinkButton>
          )}
        </JobProgress>
      ))}
    </Card>
  );
}
