import { useSuspenseQuery } from "@tanstack/react-query";
import { Link } from "react-router";
import { api, type Schemas, unwrap } from "@/api/client";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { formatDateTime } from "@/i18n/format";
import { Page } from "@/ui/Page";
import { Pagination, useOffset } from "@/ui/Pagination";
import { type Column, Table } from "@/ui/Table";
import { messages } from "./messages";
import { buildDefectPath, useDefectClassNames, useRegister } from "./queries";

type Entry = Schemas["AuditEntry"];

const PAGE_SIZE = 100;

/** Split a field or source such as "link 12" or "import a b.xlsx" after its first word. */
function splitKind(text: string): [kind: string, detail: string] {
  const [kind = "", ...words] = text.split(" ");
  return [kind, words.join(" ")];
}

/** The changes to one defect, or to all. */
export function AuditTrail({ defectId }: { defectId?: string }) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const getClassName = useDefectClassNames();
  const { flights } = useRegister();
  const query = { defect_id: defectId, offset: useOffset(), limit: PAGE_SIZE };
  const { data: page } = useSuspenseQuery({
    queryKey: ["register", "audit", query],
    queryFn: () => unwrap(api.GET("/api/register/audit", { params: { query } })),
  });
  const valueNames: Record<string, Record<string, string>> = {
    status: text.statuses,
    grade: common.grades,
    state: { ...common.states, open: text.unconfirmed, withdrawn: text.withdrawn },
    link: text.linkStates,
  };

  function describeChange({ field, old_value, new_value }: Entry): string {
    const [kind] = splitKind(field);
    const formatValue = (value: string) =>
      kind === "label" ? getClassName(value) : (valueNames[kind]?.[value] ?? value);
    const previous = old_value && `${formatValue(old_value)} → `;
    return `${text.auditFields[kind] ?? kind}: ${previous}${formatValue(new_value) || "–"}`;
  }

  function describeSource({ source }: Entry): string {
    const [kind, detail] = splitKind(source);
    const flight = flights.find(({ id }) => kind === "flight" && id === Number(detail));
    return `${text.auditSources[kind] ?? kind} ${flight?.name ?? detail}`;
  }

  const defectColumn: Column<Entry> = {
    header: text.id,
    width: 100,
    renderCell: ({ defect_id }) => <Link to={buildDefectPath(defect_id)}>{defect_id}</Link>,
  };
  const columns: Column<Entry>[] = [
    { header: text.time, width: 170, renderCell: ({ time }) => formatDateTime(time) },
    ...(defectId ? [] : [defectColumn]),
    {
      header: text.change,
      renderCell: (entry) => <span title={describeChange(entry)}>{describeChange(entry)}</span>,
    },
    { header: text.actor, width: 120, renderCell: ({ actor }) => actor },
    { header: text.source, width: 180, renderCell: describeSource },
  ];
  return (
    <>
      {page.items.length > 0 ? (
        <Table
          key={query.offset}
          label={text.audit}
          columns={columns}
          rows={page.items}
          rowHeight={36}
          getRowKey={({ id }) => id}
        />
      ) : (
        <p className="muted">{text.noEntries}</p>
      )}
      <Pagination pageSize={PAGE_SIZE} rowCount={page.items.length} hasMore={page.has_more} />
    </>
  );
}

export function AuditPage() {
  return (
    <Page title={useMessages(messages).audit}>
      <AuditTrail />
    </Page>
  );
}
