import { useMutation } from "@tanstack/react-query";
import { Pencil, Trash2 } from "lucide-react";
import { useState } from "react";
import { api, unwrap } from "@/api/client";
import { buildSearch } from "@/hooks/useSearchState";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { Button, LinkButton } from "@/ui/Button";
import { type Column, Table } from "@/ui/Table";
import type { Camera } from "../api";
import { CameraBadge } from "../components/CameraBadge";
import { ConfirmDialog } from "../components/ConfirmDialog";
import { messages } from "../messages";
import { buildConfigParams, type CameraConfig, refreshSettings } from "./api";
import { settingsMessages } from "./messages";
import styles from "./settings.module.css";

export interface ConfigProps {
  runId?: string;
  config: CameraConfig;
  /** The cameras that `watch` has seen, which include the discovered ones. */
  cameras?: Camera[];
}

export function CameraTable({ runId, config, cameras = [] }: ConfigProps) {
  const text = useMessages(settingsMessages);
  const consoleText = useMessages(messages);
  const common = useMessages(commonMessages);
  const [nameToRemove, setNameToRemove] = useState<string>();
  const { mutate: removeCamera } = useMutation({
    mutationFn: (name: string) =>
      unwrap(
        api.POST("/api/watch/config/remove-camera", {
          ...buildConfigParams(runId),
          body: { version: config.version, name },
        }),
      ),
    onSettled: refreshSettings,
  });
  const sources = new Map(config.cameras.map(({ name, settings }) => [name, settings.source]));
  const watchedCameras = new Map(cameras.filter((c) => c.is_watched).map((c) => [c.name, c]));
  const discoveredNames = config.settings.discover?.length ? watchedCameras.keys() : [];
  const names = [...new Set([...sources.keys(), ...discoveredNames])];

  const columns: Column<string>[] = [
    { header: text.name, width: 200, renderCell: (name) => <strong>{name}</strong> },
    {
      header: text.source,
      renderCell: (name) => (
        <span className="muted" title={sources.get(name) ?? undefined}>
          {sources.get(name) ?? text.discovered}
        </span>
      ),
    },
    {
      header: common.state,
      width: 120,
      renderCell(name) {
        const camera = watchedCameras.get(name);
        return camera ? <CameraBadge camera={camera} /> : consoleText.notWatched;
      },
    },
    {
      header: consoleText.actions,
      width: 112,
      renderCell: (name) => (
        <div className="row">
          <LinkButton
            variant="ghost"
            icon={Pencil}
            label={text.editCamera(name)}
            to={buildSearch({ edit: name })}
          />
          {sources.get(name) && (
            <Button
              variant="ghost"
              icon={Trash2}
              label={text.removeCamera(name)}
              onClick={() => setNameToRemove(name)}
            />
          )}
        </div>
      ),
    },
  ];
  return (
    <div className={styles.table}>
      {names.length > 0 && (
        <Table label={consoleText.cameras} columns={columns} rows={names} getRowKey={String} />
      )}
      {nameToRemove && (
        <ConfirmDialog
          title={text.removeCamera(nameToRemove)}
          description={text.removeWarning}
          action={text.remove}
          onConfirm={() => removeCamera(nameToRemove)}
          onClose={() => setNameToRemove(undefined)}
        />
      )}
    </div>
  );
}
