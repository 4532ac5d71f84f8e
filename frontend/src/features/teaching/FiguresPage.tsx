import { Columns2, Lightbulb } from "lucide-react";
import type { Schemas } from "@/api/client";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { Badge } from "@/ui/Badge";
import { LinkButton } from "@/ui/Button";
import { Notice } from "@/ui/Notice";
import { Page } from "@/ui/Page";
import { type Column, Table } from "@/ui/Table";
import { messages } from "./messages";
import { formatModelName, useModelClassNames, useTaughtModel } from "./queries";

type TaughtClass = Schemas["TaughtClass"];

export function formatAccuracy(metrics: Schemas["ClassMetrics"] | null): string | undefined {
  return metrics?.ap50?.toFixed(2);
}

function buildNumericColumn(
  header: string,
  renderCell: Column<TaughtClass>["renderCell"],
  width = 90,
): Column<TaughtClass> {
  return { header, width, isNumeric: true, renderCell: (row) => renderCell(row) ?? "–" };
}

export function FiguresPage() {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const getClassName = useModelClassNames();
  const { classes, start_model } = useTaughtModel();
  const columns: Column<TaughtClass>[] = [
    {
      header: common.class,
      renderCell: ({ name, is_new }) => (
        <div className="row">
          <strong className="truncate">{getClassName(name)}</strong>
          {is_new && <Badge tone="accent">{text.newClass}</Badge>}
        </div>
      ),
    },
    buildNumericColumn(
      text.accuracy,
      ({ cross_validation }) => <strong>{formatAccuracy(cross_validation) ?? text.tooFew}</strong>,
      130,
    ),
    buildNumericColumn(text.before, ({ before }) => formatAccuracy(before), 74),
    buildNumericColumn(text.found, ({ cross_validation: m }) => m && `${m.found} / ${m.boxes}`),
    buildNumericColumn(text.falseAlarms, (row) => row.cross_validation?.false_alarms, 104),
    buildNumericColumn(text.photos, (row) => row.training_photos, 70),
    buildNumericColumn(text.boxes, (row) => row.training_boxes, 70),
    buildNumericColumn(text.rejected, (row) => row.rejected_boxes, 80),
  ];
  return (
    <Page
      title={start_model ? text.taughtFrom(formatModelName(start_model)) : text.figures}
      description={text.figuresHint}
    >
      <Table label={text.figures} columns={columns} rows={classes} getRowKey={({ name }) => name} />
      {classes.some(({ cross_validation }) => !cross_validation) && (
        <Notice>{text.tooFewHint}</Notice>
      )}
      <p className="muted">{text.speedHint}</p>
      <div className="row">
        <LinkButton icon={Lightbulb} to="proposals">
          {text.proposals}
        </LinkButton>
        <LinkButton icon={Columns2} to="comparison">
          {text.comparison}
        </LinkButton>
      </div>
    </Page>
  );
}
