import { Link } from "react-router";
import type { Schemas } from "@/api/client";
import { getMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { formatCount } from "@/i18n/format";
import { Badge } from "@/ui/Badge";
import type { Column } from "@/ui/Table";
import { GRADE_TONES } from "@/ui/tone";
import { messages } from "./messages";

type Counts = Schemas["DefectCounts"];

/** Each count of `DefectCounts`, with the filters that list its defects. */
export function listCountKinds() {
  const text = getMessages(messages);
  const { grades } = getMessages(commonMessages);
  return [
    ...(["critical", "serious", "general"] as const).map((grade) => ({
      key: grade,
      name: grades[grade],
      tone: GRADE_TONES[grade],
      filters: { grade },
    })),
    { key: "overdue", name: text.overdue, tone: "danger", filters: { flag: "overdue" } },
    {
      key: "unconfirmed",
      name: text.unconfirmed,
      tone: "accent",
      filters: { flag: "unconfirmed" },
    },
    {
      key: "repaired",
      name: text.statuses.repaired,
      tone: "success",
      filters: { status: "repaired" },
    },
  ] as const;
}

export function countOpen({ critical, serious, general }: Counts): number {
  return critical + serious + general;
}

/** With `buildPath`, each count links to its defects. */
export function buildCountColumns<Row>(
  getCounts: (row: Row) => Counts,
  buildPath?: (row: Row, filters: Record<string, string>) => string,
): Column<Row>[] {
  return listCountKinds().map(({ key, name, tone, filters }) => ({
    header: name,
    width: key === "unconfirmed" ? 104 : 84,
    isNumeric: true,
    renderCell(row) {
      const count = getCounts(row)[key];
      if (count === 0) return <span className="muted">–</span>;
      const badge = <Badge tone={tone}>{formatCount(count)}</Badge>;
      return buildPath ? (
        <Link to={buildPath(row, filters)} aria-label={`${name} ${count}`}>
          {badge}
        </Link>
      ) : (
        badge
      );
    },
  }));
}
