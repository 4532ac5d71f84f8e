import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { SearchX } from "lucide-react";
import { Link } from "react-router";
import { api, unwrap } from "@/api/client";
import { useSearchState } from "@/hooks/useSearchState";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { GradeBadge } from "@/ui/Badge";
import { LinkButton } from "@/ui/Button";
import { EmptyState, ErrorState, LoadingState } from "@/ui/EmptyState";
import { Page } from "@/ui/Page";
import { Pagination, useOffset } from "@/ui/Pagination";
import { type Column, Table } from "@/ui/Table";
import { Thumbnail } from "@/ui/Thumbnail";
import { DefectBadges, DueDate } from "../badges";
import { buildRegisterCloseUpUrl } from "../CloseUp";
import { messages } from "../messages";
import {
  buildDefectListPath,
  buildDefectPath,
  buildTowerHistoryPath,
  type Defect,
  formatDefectTower,
  useDefectClassNames,
} from "../queries";
import styles from "../register.module.css";
import { DefectFilters } from "./DefectFilters";
import { ExportButton } from "./ExportButton";
import { ImportButton } from "./ImportButton";
import { findKey, parseSelection } from "./selection";

const PAGE_SIZE = 100;

function DefectTable({ defects }: { defects: Defect[] }) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const getClassName = useDefectClassNames();
  const columns: Column<Defect>[] = [
    {
      header: text.defect,
      width: 200,
      renderCell: ({ id, label, close_up_id }) => (
        <Link to={buildDefectPath(id)} className={`row ${styles.defectCell}`}>
          <span>{close_up_id && <Thumbnail url={buildRegisterCloseUpUrl(close_up_id)} />}</span>
          <div className="grow">
            <div className="truncate">{getClassName(label)}</div>
            <small className="muted">{id}</small>
          </div>
        </Link>
      ),
    },
    {
      header: common.tower,
      renderCell: (defect) => (
        <Link to={buildTowerHistoryPath(defect.tower_id)} title={formatDefectTower(defect)}>
          {formatDefectTower(defect)}
        </Link>
      ),
    },
    { header: common.grade, width: 90, renderCell: ({ grade }) => <GradeBadge grade={grade} /> },
    {
      header: text.status,
      width: 250,
      renderCell: (defect) => (
        <div className="row">
          <DefectBadges defect={defect} />
        </div>
      ),
    },
    { header: text.dueDate, width: 168, renderCell: (defect) => <DueDate defect={defect} /> },
    { header: text.lastSeen, width: 104, renderCell: ({ last_seen }) => last_seen },
    { header: text.workOrder, width: 120, renderCell: ({ work_order }) => work_order },
  ];
  return (
    <Table
      label={text.defects}
      columns={columns}
      rows={defects}
      rowHeight={50}
      getRowKey={({ id }) => id}
    />
  );
}

export function DefectsPage() {
  const text = useMessages(messages);
  const [parameters] = useSearchState();
  const selection = parseSelection(parameters);
  const order = findKey(text.orders, parameters.get("order"));
  const query = { ...selection, order, offset: useOffset(), limit: PAGE_SIZE };
  const {
    data: page,
    error,
    refetch,
  } = useQuery({
    queryKey: ["register", "defects", query],
    queryFn: ({ signal }) =>
      unwrap(api.GET("/api/register/defects", { params: { query }, signal })),
    placeholderData: keepPreviousData,
  });

  function renderResults() {
    if (!page) return error ? <ErrorState error={error} onRetry={refetch} /> : <LoadingState />;
    if (page.items.length === 0) {
      return (
        <EmptyState
          icon={SearchX}
          title={parameters.size > 0 ? text.noMatches : text.noOpenDefects}
        >
          {parameters.size > 0 && (
            <LinkButton to={buildDefectListPath()}>{text.clearFilters}</LinkButton>
          )}
        </EmptyState>
      );
    }
    return (
      <>
        <DefectTable key={String(parameters)} defects={page.items} />
        <Pagination pageSize={PAGE_SIZE} rowCount={page.items.length} total={page.total} />
      </>
    );
  }

  return (
    <Page
      title={text.defects}
      actions={
        <>
          <ImportButton />
          <ExportButton selection={selection} defectCount={page?.total ?? 0} />
        </>
      }
    >
      <DefectFilters />
      {renderResults()}
    </Page>
  );
}
