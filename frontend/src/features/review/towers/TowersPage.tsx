import { useQuery, useSuspenseQuery } from "@tanstack/react-query";
import { FileText, SearchX } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import { jobsQuery } from "@/api/jobs";
import {
  buildRunPath,
  buildTowerPath,
  countProgress,
  formatTowerName,
  type Tower,
  useRunId,
} from "@/api/run";
import { TowerListDialog } from "@/features/flights/TowerListDialog";
import { useSearchState } from "@/hooks/useSearchState";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { formatCount } from "@/i18n/format";
import { Button } from "@/ui/Button";
import { EmptyState } from "@/ui/EmptyState";
import { Select } from "@/ui/Field";
import { JobProgress } from "@/ui/JobProgress";
import { Page } from "@/ui/Page";
import { ProgressWithCount } from "@/ui/ProgressBar";
import { type Column, Table } from "@/ui/Table";
import { TowerStatus } from "@/ui/TowerStatus";
import { messages } from "../messages";
import { fetchTowers } from "../state/snapshot";

const TOWER_FILTERS: Record<string, (tower: Tower) => boolean> = {
  open: ({ counts }) => counts.open > 0,
  retake: ({ retake }) => retake !== null,
};

export function TowersPage() {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const runId = useRunId();
  const [parameters, updateSearch] = useSearchState();
  const [isChoosingList, setChoosingList] = useState(false);
  const { data: towers } = useSuspenseQuery({
    queryKey: ["run", runId, "towers"],
    queryFn: () => fetchTowers(runId),
  });
  const job = useQuery(jobsQuery).data?.find(
    ({ run_id, kind }) => run_id === runId && kind === "report",
  );
  const filter = parameters.get("show") ?? "";
  const rows = towers.filter(TOWER_FILTERS[filter] ?? (() => true));
  const withFindings = towers.filter(
    ({ kind, counts }) => kind !== "unassigned" && countProgress(counts).max > 0,
  );
  const columns: Column<Tower>[] = [
    {
      header: common.tower,
      renderCell: (tower) => (
        <Link to={buildTowerPath(runId, tower)}>
          <strong>{formatTowerName(tower)}</strong>
        </Link>
      ),
    },
    { header: text.status, renderCell: (tower) => <TowerStatus tower={tower} /> },
    {
      header: text.photos,
      width: 90,
      isNumeric: true,
      renderCell: ({ id, counts }) => (
        <Link to={buildRunPath(runId, "photos", { tower: id })}>{formatCount(counts.photos)}</Link>
      ),
    },
    {
      header: text.progress,
      width: 220,
      renderCell: ({ counts }) =>
        countProgress(counts).max > 0 && (
          <ProgressWithCount label={text.progress} {...countProgress(counts)} />
        ),
    },
  ];
  return (
    <Page
      title={text.towers}
      description={text.towersHint(
        withFindings.filter(({ counts }) => counts.open === 0).length,
        withFindings.length,
      )}
      actions={
        <>
          <Select
            aria-label={text.towers}
            value={filter}
            options={Object.entries(text.towerFilters)}
            onChange={(show) => updateSearch({ show })}
          />
          <Button icon={FileText} onClick={() => setChoosingList(true)}>
            {text.towerList}
          </Button>
        </>
      }
    >
      {job && job.state !== "succeeded" && <JobProgress job={job} />}
      {rows.length > 0 ? (
        <Table label={text.towers} columns={columns} rows={rows} getRowKey={({ id }) => id} />
      ) : (
        <EmptyState icon={SearchX} title={text.noMatches} />
      )}
      {isChoosingList && <TowerListDialog runId={runId} onClose={() => setChoosingList(false)} />}
    </Page>
  );
}
