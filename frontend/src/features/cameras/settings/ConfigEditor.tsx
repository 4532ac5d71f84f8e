import { useMutation, useQuery } from "@tanstack/react-query";
import { Cctv, FolderSearch, Pencil, Plus } from "lucide-react";
import { api, unwrap } from "@/api/client";
import { useSearchState } from "@/hooks/useSearchState";
import { useLanguage, useMessages } from "@/i18n";
import { LinkButton } from "@/ui/Button";
import { EmptyState } from "@/ui/EmptyState";
import { Select } from "@/ui/Field";
import { Card, PropertyList } from "@/ui/Page";
import { messages } from "../messages";
import { type CameraConfig, serviceQuery, updateService } from "./api";
import { CameraDialog } from "./CameraDialog";
import { CameraTable, type ConfigProps } from "./CameraTable";
import { DEFAULT_TIMINGS, listWatchedClasses, TIMING_KEYS } from "./DetectionFields";
import { settingsMessages } from "./messages";
import styles from "./settings.module.css";
import {
  DEFAULT_QUOTA_MB,
  DefaultsDialog,
  DiscoveryDialog,
  SiteDialog,
  URL_KEYS,
} from "./siteDialogs";

const DIALOGS = new Map([
  ["camera", CameraDialog],
  ["discovery", DiscoveryDialog],
  ["defaults", DefaultsDialog],
  ["site", SiteDialog],
]);

export function hasCameras({ cameras, settings }: CameraConfig): boolean {
  return cameras.length > 0 || Boolean(settings.discover?.length);
}

function ModelSelect() {
  const text = useMessages(settingsMessages);
  const { data: service } = useQuery(serviceQuery);
  const { data: models = [] } = useQuery({
    queryKey: ["models"],
    queryFn: () => unwrap(api.GET("/api/models")),
    staleTime: 0,
  });
  const { mutate } = useMutation({ mutationFn: updateService });
  return (
    <Select
      aria-label={text.model}
      title={text.model}
      value={service?.model ?? ""}
      options={models.map(({ id, name }) => [id, name] as const)}
      onChange={(model) => mutate({ model })}
    />
  );
}

function SettingCards({
  config,
  canChooseModel,
}: {
  config: CameraConfig;
  canChooseModel: boolean;
}) {
  const text = useMessages(settingsMessages);
  const language = useLanguage();
  const { defaults, settings } = config;
  const classNames = listWatchedClasses(config, defaults.classes).map(({ name, display }) =>
    [display[language] ?? name, defaults.thresholds?.[name]].filter(Boolean).join(" "),
  );
  const renderEditButton = (dialog: string) => (
    <LinkButton icon={Pencil} to={`?dialog=${dialog}`}>
      {text.edit}
    </LinkButton>
  );
  return (
    <div className={styles.cards}>
      <Card
        title={text.detection}
        description={text.detectionHint}
        actions={
          <>
            {canChooseModel && <ModelSelect />}
            {renderEditButton("defaults")}
          </>
        }
      >
        <PropertyList
          entries={[
            [text.classes, classNames.join(" · ")],
            ...TIMING_KEYS.map((key): [string, string | number] => [
              text.timings[key],
              defaults[key] ?? DEFAULT_TIMINGS[key] ?? text.automatic,
            ]),
          ]}
        />
      </Card>
      <Card title={text.site} description={text.siteHint} actions={renderEditButton("site")}>
        <PropertyList
          entries={[
            ...URL_KEYS.map((key): [string, string] => [
              text.urls[key],
              settings[key] ?? text.none,
            ]),
            [text.quota, settings.quota_mb ?? DEFAULT_QUOTA_MB],
          ]}
        />
      </Card>
    </div>
  );
}

/** The content of cameras.toml, and the dialog that the URL names. */
export function ConfigEditor({
  canChooseModel,
  ...props
}: ConfigProps & { canChooseModel: boolean }) {
  const text = useMessages(settingsMessages);
  const consoleText = useMessages(messages);
  const [parameters, updateSearch] = useSearchState();
  const { config, runId } = props;
  const editedName = parameters.get("edit");
  const OpenDialog = DIALOGS.get(parameters.get("dialog") ?? "");
  const onClose = () => updateSearch({ edit: null, dialog: null }, { replace: true });
  const addButtons = (
    <>
      <LinkButton icon={FolderSearch} to="?dialog=discovery">
        {text.discovery}
      </LinkButton>
      <LinkButton variant="primary" icon={Plus} to="?dialog=camera">
        {text.addCamera}
      </LinkButton>
    </>
  );
  return (
    <>
      {hasCameras(config) ? (
        <>
          <Card
            title={consoleText.cameras}
            description={config.settings.discover?.join(" · ")}
            actions={addButtons}
          >
            <CameraTable {...props} />
          </Card>
          <SettingCards config={config} canChooseModel={canChooseModel} />
        </>
      ) : (
        <EmptyState
          icon={Cctv}
          tone="accent"
          title={text.noCameras}
          description={text.noCamerasHint}
        >
          {addButtons}
        </EmptyState>
      )}
      {OpenDialog && <OpenDialog runId={runId} config={config} onClose={onClose} />}
      {editedName && (
        <CameraDialog name={editedName} runId={runId} config={config} onClose={onClose} />
      )}
    </>
  );
}
