import { useQuery } from "@tanstack/react-query";
import { FileCog } from "lucide-react";
import { ApiError } from "@/api/errors";
import { useRunId } from "@/api/run";
import { useMessages } from "@/i18n";
import { EmptyState, ErrorState, LoadingState } from "@/ui/EmptyState";
import { Page } from "@/ui/Page";
import { useConsole } from "../api";
import { messages } from "../messages";
import { createConfigQuery } from "./api";
import { ConfigEditor } from "./ConfigEditor";
import { settingsMessages } from "./messages";

export function SettingsPage() {
  const text = useMessages(settingsMessages);
  const consoleText = useMessages(messages);
  const runId = useRunId();
  const { cameras, is_supervised } = useConsole();
  const { data: config, error, refetch } = useQuery(createConfigQuery(runId));
  if (error instanceof ApiError && error.body.code === "camera_config_not_found") {
    return <EmptyState icon={FileCog} title={text.noConfig} description={error.message} />;
  }
  if (!config) return error ? <ErrorState error={error} onRetry={refetch} /> : <LoadingState />;
  return (
    <Page title={consoleText.pages.settings} description={text.storedIn(config.path)}>
      <ConfigEditor
        runId={runId}
        config={config}
        cameras={cameras}
        canChooseModel={is_supervised}
      />
    </Page>
  );
}
