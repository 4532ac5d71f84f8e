import { Folder, Video } from "lucide-react";
import { useState } from "react";
import { api, unwrap } from "@/api/client";
import { useMessages } from "@/i18n";
import { Button } from "@/ui/Button";
import { Field, FieldGroup } from "@/ui/Field";
import { buildConfigParams, type CameraSettings } from "./api";
import { DetectionFields } from "./DetectionFields";
import { CertificateField, DirectoryField, UrlField } from "./fields";
import { settingsMessages } from "./messages";
import { type ConfigDialogProps, SettingsDialog } from "./SettingsDialog";
import styles from "./settings.module.css";
import { isRedacted } from "./values";

const SOURCE_ICONS = { stream: Video, directory: Folder };

interface SourceFieldsProps {
  value: CameraSettings;
  onChange: (changes: CameraSettings) => void;
}

function SourceFields({ value, onChange }: SourceFieldsProps) {
  const text = useMessages(settingsMessages);
  const [initialSource] = useState(value.source);
  const initialKind = !initialSource || isRedacted(initialSource) ? "stream" : "directory";
  const [kind, setKind] = useState(initialKind);
  const setSource = (source: string) => onChange({ source });
  return (
    <>
      <FieldGroup label={text.source}>
        <div className="columns">
          {(["stream", "directory"] as const).map((option) => (
            <Button
              key={option}
              icon={SOURCE_ICONS[option]}
              aria-pressed={option === kind}
              onClick={() => {
                if (option !== kind)
                  onChange({ source: option === initialKind ? initialSource : "" });
                setKind(option);
              }}
            >
              {text.sourceKinds[option]}
            </Button>
          ))}
        </div>
      </FieldGroup>
      {kind === "stream" ? (
        <UrlField
          isRequired
          label={text.streamUrl}
          example="rtsp://192.0.2.10/stream1"
          value={value.source}
          onChange={setSource}
        />
      ) : (
        <DirectoryField label={text.directory} value={value.source} onChange={setSource} />
      )}
      {(/^rtsps:/i.test(value.source ?? "") || value.ca_file) && (
        <CertificateField
          hint={text.certificateHints.camera}
          value={value.ca_file}
          onChange={(ca_file) => onChange({ ca_file })}
        />
      )}
    </>
  );
}

/** Edit the camera `name`, or without one add a camera. A discovered camera has no source. */
export function CameraDialog({ name, ...props }: ConfigDialogProps & { name?: string }) {
  const text = useMessages(settingsMessages);
  const { config, runId } = props;
  const [newName, setNewName] = useState("");
  const stored = config.cameras.find((camera) => camera.name === name)?.settings ?? {};
  return (
    <SettingsDialog
      {...props}
      title={name ? text.editCamera(name) : text.addCamera}
      stored={stored}
      save={(body) =>
        unwrap(
          api.POST(`/api/watch/config/${name ? "update" : "add"}-camera`, {
            ...buildConfigParams(runId),
            body: { ...body, name: name ?? newName },
          }),
        )
      }
    >
      {(value, update) => (
        <>
          {!name && (
            <Field label={text.name}>
              <input
                data-autofocus
                required
                pattern=".*\S.*"
                maxLength={80}
                value={newName}
                onChange={({ target }) => setNewName(target.value)}
              />
            </Field>
          )}
          {(!name || stored.source) && <SourceFields value={value} onChange={update} />}
          <details className={styles.details} open={Boolean(name)}>
            <summary>{text.detection}</summary>
            <div className="stack">
              <DetectionFields
                config={config}
                value={value}
                inherited={config.defaults}
                onChange={update}
              />
            </div>
          </details>
        </>
      )}
    </SettingsDialog>
  );
}
