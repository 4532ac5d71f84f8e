import { useSuspenseQuery } from "@tanstack/react-query";
import { Navigate } from "react-router";
import { runsQuery } from "@/api/run";
import { useMessages } from "@/i18n";
import { Page } from "@/ui/Page";
import { buildConsolePath } from "../api";
import { WatchControls, WatchErrorNotice } from "../components/WatchControls";
import { messages } from "../messages";
import { createConfigQuery, serviceQuery } from "./api";
import { ConfigEditor, hasCameras } from "./ConfigEditor";
import { settingsMessages } from "./messages";

function FirstSetup() {
  const text = useMessages(settingsMessages);
  const consoleText = useMessages(messages);
  const config = useSuspenseQuery(createConfigQuery()).data;
  const canStart = hasCameras(config);
  return (
    <Page
      title={consoleText.cameras}
      description={canStart ? text.readyHint : undefined}
      actions={canStart && <WatchControls />}
    >
      <WatchErrorNotice />
      <ConfigEditor config={config} canChooseModel />
    </Page>
  );
}

/** The workspace's cameras: their settings until `watch` has seen one, and then their console. */
export function SetupPage() {
  const { run_id } = useSuspenseQuery(serviceQuery).data;
  const run = useSuspenseQuery(runsQuery).data.items.find(({ id }) => id === run_id);
  return run?.kind === "watch" ? (
    <Navigate to={buildConsolePath(run.id)} replace />
  ) : (
    <FirstSetup />
  );
}
