import { useSuspenseQueries } from "@tanstack/react-query";
import { ClipboardList, Plus } from "lucide-react";
import { Link } from "react-router";
import type { Schemas } from "@/api/client";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { formatCount } from "@/i18n/format";
import { LinkButton } from "@/ui/Button";
import { EmptyState } from "@/ui/EmptyState";
import { Page } from "@/ui/Page";
import { type Column, Table } from "@/ui/Table";
import { buildCountColumns, countOpen, listCountKinds } from "./counts";
import { UNNAMED_LINE } from "./defects/selection";
import { AddRunButton } from "./flights/AddRunButton";
import { messages } from "./messages";
import {
  buildDefectListPath,
  formatLine,
  lineCountsQuery,
  towerCountsQuery,
  useRegister,
} from "./queries";
import styles from "./register.module.css";
import { TowerTable } from "./TowersPage";

type Counts = Schemas["DefectCounts"];

const URGENT_TOWER_COUNT = 10;

function buildLinePath({ line }: Counts, filters = {}): string {
  return buildDefectListPath({ line: line || UNNAMED_LINE, ...filters });
}

export function OverviewPage() {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const { flights } = useRegister();
  const [{ data: lines }, { data: towers }] = useSuspenseQueries({
    queries: [lineCountsQuery, towerCountsQuery],
  });
  if (flights.length === 0) {
    return (
      <EmptyState
        icon={ClipboardList}
        tone="accent"
        title={text.empty}
        description={text.emptyHint}
      >
        <LinkButton variant="primary" icon={Plus} to="/flights?import=new">
          {text.newFlight}
        </LinkButton>
        <AddRunButton />
      </EmptyState>
    );
  }
  const sumLines = (getCount: (counts: Counts) => number) =>
    formatCount(lines.reduce((sum, counts) => sum + getCount(counts), 0));
  const urgentTowers = towers.filter(({ counts }) => countOpen(counts) > 0);
  const columns: Column<Counts>[] = [
    {
      header: common.line,
      renderCell: (counts) => <Link to={buildLinePath(counts)}>{formatLine(counts.line)}</Link>,
    },
    ...buildCountColumns<Counts>((counts) => counts, buildLinePath),
  ];
  return (
    <Page title={text.overview}>
      <div className={styles.tiles}>
        <Link to={buildDefectListPath()}>
          {text.openDefects} <strong>{sumLines(countOpen)}</strong>
        </Link>
        {listCountKinds().map(({ key, name, tone, filters }) => (
          <Link key={key} to={buildDefectListPath(filters)} data-tone={tone}>
            {name} <strong>{sumLines((counts) => counts[key])}</strong>
          </Link>
        ))}
      </div>
      <section className={`stack ${styles.section}`}>
        <h2>{text.byLine}</h2>
        {lines.length > 0 ? (
          <Table
            label={text.byLine}
            columns={columns}
            rows={lines}
            getRowKey={({ line }) => line}
          />
        ) : (
          <p className="muted">{text.noOpenDefects}</p>
        )}
      </section>
      {urgentTowers.length > 0 && (
        <section className={`stack ${styles.section}`}>
          <header className="row">
            <h2 className="grow">{text.urgentTowers}</h2>
            <Link to="towers">{text.allTowers}</Link>
          </header>
          <TowerTable towers={urgentTowers.slice(0, URGENT_TOWER_COUNT)} />
        </section>
      )}
    </Page>
  );
}
