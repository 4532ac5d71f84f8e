import { api, unwrap } from "@/api/client";
import { useMessages } from "@/i18n";
import { Field } from "@/ui/Field";
import { buildConfigParams, type SiteSettings } from "./api";
import { DetectionFields } from "./DetectionFields";
import { CertificateField, NumberInput, UrlField } from "./fields";
import { settingsMessages } from "./messages";
import { type ConfigDialogProps, SettingsDialog } from "./SettingsDialog";

export const DEFAULT_QUOTA_MB = 2000;
export const URL_KEYS = ["webhook", "mqtt", "proxy"] as const;

const URL_EXAMPLES = {
  webhook: "https://alarms.example/linepatrol",
  mqtt: "mqtt://broker.example/grid",
  proxy: "http://proxy.example:3128",
};

function bindSiteSettings({ config, runId }: ConfigDialogProps) {
  return {
    stored: config.settings,
    save: (body: { version: string; changes: SiteSettings }) =>
      unwrap(api.POST("/api/watch/config/settings", { ...buildConfigParams(runId), body })),
  };
}

export function DefaultsDialog(props: ConfigDialogProps) {
  const text = useMessages(settingsMessages);
  const params = buildConfigParams(props.runId);
  return (
    <SettingsDialog
      {...props}
      title={text.detection}
      stored={props.config.defaults}
      save={(body) => unwrap(api.POST("/api/watch/config/defaults", { ...params, body }))}
    >
      {(value, update) => <DetectionFields config={props.config} value={value} onChange={update} />}
    </SettingsDialog>
  );
}

export function SiteDialog(props: ConfigDialogProps) {
  const text = useMessages(settingsMessages);
  return (
    <SettingsDialog {...props} {...bindSiteSettings(props)} title={text.site}>
      {(value, update) => (
        <>
          {URL_KEYS.map((key) => (
            <UrlField
              key={key}
              label={text.urls[key]}
              example={URL_EXAMPLES[key]}
              value={value[key]}
              onChange={(url) => update({ [key]: url })}
            />
          ))}
          <CertificateField
            hint={text.certificateHints.site}
            value={value.ca_file}
            onChange={(ca_file) => update({ ca_file })}
          />
          <Field label={text.quota}>
            <NumberInput
              min={1}
              placeholder={String(DEFAULT_QUOTA_MB)}
              value={value.quota_mb}
              onChange={(quota_mb) => update({ quota_mb })}
            />
          </Field>
        </>
      )}
    </SettingsDialog>
  );
}

export function DiscoveryDialog(props: ConfigDialogProps) {
  const text = useMessages(settingsMessages);
  return (
    <SettingsDialog {...props} {...bindSiteSettings(props)} title={text.discovery}>
      {(value, update) => (
        <Field label={text.patterns} hint={text.patternsHint}>
          <textarea
            data-autofocus
            rows={4}
            spellCheck={false}
            placeholder="/srv/ftp/{camera}"
            defaultValue={value.discover?.join("\n")}
            onChange={({ target }) => {
              const patterns = target.value.split("\n").filter((line) => line.trim());
              update({ discover: patterns.length > 0 ? patterns : null });
            }}
          />
        </Field>
      )}
    </SettingsDialog>
  );
}
