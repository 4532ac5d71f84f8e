import { useMutation, useSuspenseQuery } from "@tanstack/react-query";
import { Play } from "lucide-react";
import { useState } from "react";
import { api, type Schemas, unwrap } from "@/api/client";
import { jobsQuery, refreshJobs } from "@/api/jobs";
import { modelsQuery } from "@/api/models";
import { INLINE_ERROR } from "@/api/queryClient";
import { useLanguage, useMessages } from "@/i18n";
import { Badge } from "@/ui/Badge";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { Field, FieldGroup, Select } from "@/ui/Field";
import { Notice } from "@/ui/Notice";
import { messages } from "./messages";
import { useTaughtModels } from "./queries";
import { RequirementNotices, useRequirements } from "./RequirementNotices";

const DEFAULT_MINUTES = "3";
const MAX_MINUTES = 600;

function suggestName(usedNames: string[]): string {
  let index = 1;
  while (usedNames.includes(`taught-${index}`)) index += 1;
  return `taught-${index}`;
}

interface TeachDialogProps {
  examples: Schemas["ClassExamples"][];
  /** The ID of the model to start from. The default is the active one. */
  initialModelId: string | null;
  onClose: () => void;
}

export function TeachDialog({ examples, initialModelId, onClose }: TeachDialogProps) {
  const text = useMessages(messages);
  const language = useLanguage();
  const { areMet, encoder } = useRequirements();
  const { data: allModels } = useSuspenseQuery(modelsQuery);
  const { data: jobs } = useSuspenseQuery(jobsQuery);
  const { items: taughtModels } = useTaughtModels();
  const [name, setName] = useState(() => suggestName([...allModels, ...jobs].map((x) => x.name)));
  const [minutes, setMinutes] = useState(DEFAULT_MINUTES);
  const [modelId, setModelId] = useState(initialModelId);
  const [chosenClasses, setChosenClasses] = useState<Set<string>>();
  const models = allModels.filter(({ is_teachable }) => is_teachable);
  const model =
    models.find(({ id }) => id === modelId) ?? models.find((m) => m.is_default) ?? models[0];

  // By default, leave the classes that the model had before any teaching as they are.
  const isNew = (label: string) => !model?.classes[label];
  const continued = taughtModels.find(({ id }) => id === model?.id)?.classes ?? [];
  const labels = examples.map((entry) => entry.name);
  const preferred = labels.filter((l) => isNew(l) || continued.some(({ name }) => name === l));
  const classes = chosenClasses ?? new Set(preferred.length > 0 ? preferred : labels);

  const { mutate, error, isPending } = useMutation({
    async mutationFn() {
      if (!(Number(minutes) >= 1 && Number(minutes) <= MAX_MINUTES)) {
        throw new Error(text.minutesInvalid);
      }
      const body = {
        name: name.trim(),
        start_model: model?.id ?? "",
        classes: [...classes],
        minutes: Number(minutes),
        is_download_allowed: encoder === "downloadable",
      };
      await unwrap(api.POST("/api/teaching", { body }));
      await refreshJobs();
    },
    meta: INLINE_ERROR,
  });
  return (
    <Dialog
      isWide
      title={text.startTraining}
      onClose={onClose}
      onSubmit={() => mutate(undefined, { onSuccess: onClose })}
      actions={
        <Button
          type="submit"
          variant="primary"
          icon={Play}
          isBusy={isPending}
          disabled={!areMet || classes.size === 0 || !name.trim()}
        >
          {encoder === "downloadable" ? text.downloadAndStart : text.start}
        </Button>
      }
    >
      <RequirementNotices />
      {error && <Notice tone="danger">{error.message}</Notice>}
      <div className="columns">
        <Field label={text.name}>
          <input
            data-autofocus
            maxLength={80}
            value={name}
            onChange={({ target }) => setName(target.value)}
          />
        </Field>
        <Field label={text.startModel}>
          <Select
            value={model?.id}
            options={models.map(({ id, name }) => [id, name])}
            onChange={setModelId}
          />
        </Field>
        <Field label={text.minutes}>
          <input
            type="number"
            min={1}
            max={MAX_MINUTES}
            value={minutes}
            onChange={({ target }) => setMinutes(target.value)}
          />
        </Field>
      </div>
      <FieldGroup label={text.classes} hint={text.classesHint}>
        <div className="stack">
          {examples.map(({ name: label, display, box_count, rejected_count }) => (
            <label key={label} className="row">
              <input
                type="checkbox"
                checked={classes.has(label)}
                onChange={() => setChosenClasses(classes.symmetricDifference(new Set([label])))}
              />
              {display[language] ?? label}
              {isNew(label) && <Badge tone="accent">{text.newClass}</Badge>}
              <span className="muted">
                {`${text.boxes} ${box_count} · ${text.rejected} ${rejected_count}`}
              </span>
            </label>
          ))}
        </div>
      </FieldGroup>
    </Dialog>
  );
}
