import { useQuery, useSuspenseQuery } from "@tanstack/react-query";
import { Play } from "lucide-react";
import { Link } from "react-router";
import { isJobActive, jobsQuery } from "@/api/jobs";
import { useSearchState } from "@/hooks/useSearchState";
import { useMessages } from "@/i18n";
import { formatDateTime } from "@/i18n/format";
import { Button, LinkButton } from "@/ui/Button";
import { JobProgress } from "@/ui/JobProgress";
import { Card, Page } from "@/ui/Page";
import { type Column, Table } from "@/ui/Table";
import { ActivateButton, SwitchBackButton } from "./ActivateButton";
import { ExamplesCard } from "./ExamplesCard";
import { formatAccuracy } from "./FiguresPage";
import { messages } from "./messages";
import {
  buildModelPath,
  examplesQuery,
  formatModelName,
  type TaughtModel,
  useModelClassNames,
  useTaughtModels,
} from "./queries";
import { RequirementNotices, useRequirements } from "./RequirementNotices";
import { TeachDialog } from "./TeachDialog";

function ModelsCard() {
  const text = useMessages(messages);
  const getClassName = useModelClassNames();
  const { items, active_model } = useTaughtModels();
  const columns: Column<TaughtModel>[] = [
    {
      header: text.model,
      width: 180,
      renderCell: ({ name }) => <Link to={buildModelPath(name)}>{name}</Link>,
    },
    {
      header: text.accuracy,
      renderCell: ({ classes }) =>
        classes
          .map(
            (c) => `${getClassName(c.name)}: ${formatAccuracy(c.cross_validation) ?? text.tooFew}`,
          )
          .join(" · "),
    },
    { header: text.created, width: 170, renderCell: ({ created }) => formatDateTime(created) },
    { header: text.actions, width: 200, renderCell: ({ id }) => <ActivateButton modelId={id} /> },
  ];
  return (
    <Card
      title={text.models}
      description={text.modelsHint(formatModelName(active_model))}
      actions={<SwitchBackButton />}
    >
      {items.length > 0 ? (
        <Table label={text.models} columns={columns} rows={items} getRowKey={({ id }) => id} />
      ) : (
        <p className="muted">{text.noModels}</p>
      )}
    </Card>
  );
}

export function TeachingPage() {
  const text = useMessages(messages);
  const { data: examples } = useSuspenseQuery(examplesQuery);
  const { areMet } = useRequirements();
  const { items: models } = useTaughtModels();
  const [parameters, updateSearch] = useSearchState();
  const jobs = (useQuery(jobsQuery).data ?? [])
    .filter(({ kind }) => kind === "teach")
    .filter((job, index) => index === 0 || isJobActive(job));
  return (
    <Page title={text.teaching} description={text.teachingHint}>
      <ExamplesCard examples={examples} />
      <Card
        title={text.training}
        description={text.trainingHint}
        actions={
          <Button
            variant="primary"
            icon={Play}
            disabled={!areMet || examples.length === 0}
            onClick={() => updateSearch({ train: "new" })}
          >
            {text.startTraining}
          </Button>
        }
      >
        <RequirementNotices />
        {jobs.map((job) => (
          <JobProgress key={job.id} job={job}>
            {models.some(({ name }) => name === job.name) && (
              <LinkButton to={buildModelPath(job.name)}>{text.seeResult}</LinkButton>
            )}
          </JobProgress>
        ))}
      </Card>
      <ModelsCard />
      {parameters.has("train") && (
        <TeachDialog
          examples={examples}
          initialModelId={parameters.get("train")}
          onClose={() => updateSearch({ train: null }, { replace: true })}
        />
      )}
    </Page>
  );
}
