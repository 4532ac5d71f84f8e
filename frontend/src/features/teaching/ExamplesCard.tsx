import { useSuspenseQuery } from "@tanstack/react-query";
import { Plus, ScanSearch, SquareDashedMousePointer } from "lucide-react";
import type { Schemas } from "@/api/client";
import { buildRunPath, runsQuery } from "@/api/run";
import { useSearchState } from "@/hooks/useSearchState";
import { useLanguage, useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { formatCount } from "@/i18n/format";
import { Badge } from "@/ui/Badge";
import { LinkButton } from "@/ui/Button";
import { Select } from "@/ui/Field";
import { Card } from "@/ui/Page";
import { type Column, Table } from "@/ui/Table";
import { messages } from "./messages";

type Examples = Schemas["ClassExamples"];

const ADVISED_PHOTO_COUNT = 10;

export function ExamplesCard({ examples }: { examples: Examples[] }) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const language = useLanguage();
  const { items: runs } = useSuspenseQuery(runsQuery).data;
  const [parameters, updateSearch] = useSearchState();
  const run = runs.find(({ id }) => id === parameters.get("flight")) ?? runs[0];
  const columns: Column<Examples>[] = [
    { header: common.class, renderCell: ({ name, display }) => display[language] ?? name },
    ...(
      [
        [text.photos, "photo_count"],
        [text.boxes, "box_count"],
        [text.rejected, "rejected_count"],
      ] as const
    ).map(([header, key]) => ({
      header,
      width: 90,
      isNumeric: true,
      renderCell: (row: Examples) => formatCount(row[key]),
    })),
    {
      header: text.readiness,
      width: 200,
      renderCell: ({ photo_count }) =>
        photo_count >= ADVISED_PHOTO_COUNT ? (
          <Badge tone="success">{text.enough}</Badge>
        ) : (
          <Badge tone="caution">{text.morePhotos(ADVISED_PHOTO_COUNT - photo_count)}</Badge>
        ),
    },
  ];
  return (
    <Card title={text.examples} description={run ? text.examplesHint : text.noFlights}>
      {examples.length > 0 && (
        <Table
          label={text.examples}
          columns={columns}
          rows={examples}
          rowHeight={36}
          getRowKey={({ name }) => name}
        />
      )}
      <div className="row wrap">
        {run ? (
          <>
            <Select
              aria-label={text.flight}
              value={run.id}
              options={runs.map(({ id, name }) => [id, name])}
              onChange={(flight) => updateSearch({ flight }, { replace: true })}
            />
            <LinkButton icon={SquareDashedMousePointer} to={buildRunPath(run.id, "photos")}>
              {text.drawBoxes}
            </LinkButton>
            <LinkButton icon={ScanSearch} to={buildRunPath(run.id, "review")}>
              {text.reviewFindings}
            </LinkButton>
            {examples.length === 0 && <span className="muted">{text.noExamples}</span>}
          </>
        ) : (
          <LinkButton variant="primary" icon={Plus} to="/flights?import=new">
            {text.newFlight}
          </LinkButton>
        )}
      </div>
    </Card>
  );
}
