import { useQuery } from "@tanstack/react-query";
import { api, unwrap } from "@/api/client";
import { useRunId } from "@/api/run";
import { useLanguage, useMessages } from "@/i18n";
import { Table } from "@/ui/Table";
import { messages } from "./messages";

export function UnreadFiles() {
  const text = useMessages(messages);
  const runId = useRunId();
  const language = useLanguage();
  const { data: files = [] } = useQuery({
    queryKey: ["run", runId, "unread-files", language],
    queryFn: () =>
      unwrap(
        api.GET("/api/runs/{run_id}/unread-files", {
          params: { path: { run_id: runId }, query: { language } },
        }),
      ),
  });
  return (
    <Table
      label={text.unread}
      rows={files}
      getRowKey={({ path }) => path}
      columns={[
        { header: text.file, renderCell: ({ path }) => <span title={path}>{path}</span> },
        { header: text.cause, renderCell: ({ cause }) => <span title={cause}>{cause}</span> },
      ]}
    />
  );
}
