import { useMutation, useQuery } from "@tanstack/react-query";
import { Play } from "lucide-react";
import { useState } from "react";
import { api, type Schemas, unwrap } from "@/api/client";
import { refreshJobs } from "@/api/jobs";
import { modelsQuery } from "@/api/models";
import { INLINE_ERROR } from "@/api/queryClient";
import { useLanguage, useMessages } from "@/i18n";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { Field, Select } from "@/ui/Field";
import { Notice } from "@/ui/Notice";
import { ProgressBar } from "@/ui/ProgressBar";
import { messages } from "./messages";
import { type Sources, SourcesField } from "./SourcesField";
import { type TowerListChoice, TowerListField } from "./TowerListField";
import { useUpload } from "./useUpload";

type Effort = NonNullable<Schemas["FlightRequest"]["effort"]>;

interface FlightDialogProps {
  /** The run to add photos to. Without it, the dialog creates a run. */
  run?: Schemas["RunListItem"];
  onClose: () => void;
}

export function FlightDialog({ run, onClose }: FlightDialogProps) {
  const text = useMessages(messages);
  const language = useLanguage();
  const [sources, setSources] = useState<Sources>({ directories: [], files: [] });
  const [name, setName] = useState("");
  const [towerList, setTowerList] = useState<TowerListChoice>();
  const [modelId, setModelId] = useState<string>();
  const [effort, setEffort] = useState((run?.effort ?? "standard") as Effort);
  const { uploadAll, uploadedCount } = useUpload();
  const { data: models = [] } = useQuery(modelsQuery);
  const model =
    models.find(({ id }) => id === modelId) ??
    models.find(({ name, is_default }) => (run ? name === run.model : is_default));
  const classNames = Object.entries(model?.classes ?? {}).map(
    ([label, display]) => display[language] ?? label,
  );

  const { directories, files } = sources;
  const { mutate, error, isPending } = useMutation({
    async mutationFn() {
      const uploadPaths = files.length > 0 ? [await uploadAll(files)] : [];
      const uploadName = directories.length === 0 && files[0]?.webkitRelativePath.split("/")[0];
      const body = {
        sources: [...directories.map(({ path }) => path), ...uploadPaths],
        name: name.trim() || uploadName || null,
        run_id: run?.id,
        towers: towerList?.path,
        datum: towerList?.datum,
        model: model?.id,
        effort,
        language,
      };
      await unwrap(api.POST("/api/flights", { body }));
      await refreshJobs();
    },
    meta: INLINE_ERROR,
  });
  const uploadStatus = text.uploading(uploadedCount, files.length);

  return (
    <Dialog
      isWide
      title={run ? text.addPhotosTo(run.name) : text.newFlight}
      onClose={onClose}
      onSubmit={() => mutate(undefined, { onSuccess: onClose })}
      actions={
        <Button
          type="submit"
          variant="primary"
          icon={Play}
          isBusy={isPending}
          disabled={directories.length + files.length === 0}
        >
          {text.start}
        </Button>
      }
    >
      {error && <Notice tone="danger">{error.message}</Notice>}
      {isPending && files.length > 0 && (
        <Notice>
          {uploadStatus}
          <ProgressBar label={uploadStatus} value={uploadedCount} max={files.length} />
        </Notice>
      )}
      <fieldset className="stack" disabled={isPending}>
        <SourcesField value={sources} onChange={setSources} />
        <TowerListField value={towerList} onChange={setTowerList} />
        {!run && (
          <Field label={text.name} hint={text.nameHint}>
            <input value={name} maxLength={80} onChange={({ target }) => setName(target.value)} />
          </Field>
        )}
        <div className="columns">
          <Field label={text.model} hint={model && text.finds(classNames)}>
            <Select
              value={model?.id ?? ""}
              options={[
                ...(model ? [] : [["", run?.model ?? ""] as const]),
                ...models.map(({ id, name }) => [id, name] as const),
              ]}
              onChange={setModelId}
            />
          </Field>
          <Field label={text.effort} hint={text.effortHints[effort]}>
            <Select
              value={effort}
              options={Object.entries(text.efforts)}
              onChange={(value) => setEffort(value as Effort)}
            />
          </Field>
        </div>
      </fieldset>
    </Dialog>
  );
}
