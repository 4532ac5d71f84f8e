import { useMutation, useQuery, useSuspenseQuery } from "@tanstack/react-query";
import { Columns2 } from "lucide-react";
import { useState } from "react";
import { api, type Schemas, unwrap } from "@/api/client";
import { isJobActive, jobsQuery, refreshJobs } from "@/api/jobs";
import { modelsQuery } from "@/api/models";
import { runsQuery } from "@/api/run";
import { useMessages } from "@/i18n";
import { Button } from "@/ui/Button";
import { EmptyState } from "@/ui/EmptyState";
import { Select } from "@/ui/Field";
import { JobProgress } from "@/ui/JobProgress";
import { Toolbar } from "@/ui/Page";
import { ComparisonView } from "./ComparisonView";
import { messages } from "./messages";
import { useTaughtModel } from "./queries";
import styles from "./teaching.module.css";

export function ComparisonPage() {
  const text = useMessages(messages);
  const model = useTaughtModel();
  const params = { path: { name: model.name } };
  const { data: comparison } = useSuspenseQuery({
    queryKey: ["models", "comparison", model.name],
    queryFn: () => unwrap(api.GET("/api/teaching/models/{name}/comparison", { params })),
  });
  const { items: runs } = useSuspenseQuery(runsQuery).data;
  const others = useSuspenseQuery(modelsQuery).data.filter(({ id }) => id !== model.id);
  const [choice, setChoice] = useState<Partial<Schemas["ComparisonRequest"]>>({});
  const oldId = choice.old_model ?? comparison?.old_model ?? model.start_model;
  const oldModel =
    others.find(({ id }) => id === oldId) ?? others.find((m) => m.is_default) ?? others[0];
  const run = runs.find(({ id }) => id === (choice.run_id ?? comparison?.run_id)) ?? runs[0];
  const job = useQuery(jobsQuery).data?.find(
    ({ kind, name }) => (kind === "compare" || kind === "teach") && name === model.name,
  );
  const { mutate, isPending } = useMutation({
    mutationFn: (body: Schemas["ComparisonRequest"]) =>
      unwrap(api.POST("/api/teaching/models/{name}/comparison", { params, body })),
    onSuccess: refreshJobs,
  });
  return (
    <>
      <Toolbar>
        <span className="muted">{text.oldModel}</span>
        <Select
          aria-label={text.oldModel}
          value={oldModel?.id}
          options={others.map(({ id, name }) => [id, name])}
          onChange={(old_model) => setChoice({ ...choice, old_model })}
        />
        <span className="muted">{text.flight}</span>
        <Select
          aria-label={text.flight}
          value={run?.id}
          options={runs.map(({ id, name }) => [id, name])}
          onChange={(run_id) => setChoice({ ...choice, run_id })}
        />
        <Button
          icon={Columns2}
          disabled={!run}
          isBusy={isPending || (job && isJobActive(job))}
          onClick={() => run && oldModel && mutate({ old_model: oldModel.id, run_id: run.id })}
        >
          {text.compare}
        </Button>
      </Toolbar>
      {job && job.state !== "succeeded" && (
        <div className={styles.job}>
          <JobProgress job={job} title={text.comparing(model.name)} />
        </div>
      )}
      {comparison && comparison.photos.length > 0 ? (
        <ComparisonView comparison={comparison} newName={model.name} />
      ) : (
        <EmptyState icon={Columns2} title={text.noComparison} description={text.noComparisonHint} />
      )}
    </>
  );
}
