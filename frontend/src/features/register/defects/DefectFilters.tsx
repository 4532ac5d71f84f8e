import { GRADES } from "@/api/run";
import { useSearchState } from "@/hooks/useSearchState";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { type Option, Select } from "@/ui/Field";
import { SearchInput } from "@/ui/SearchInput";
import { messages } from "../messages";
import { formatLine, useDefectClassNames, useRegister } from "../queries";
import styles from "../register.module.css";
import { UNNAMED_LINE } from "./selection";

export function DefectFilters() {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const { flights, classes } = useRegister();
  const getClassName = useDefectClassNames();
  const [parameters, updateSearch] = useSearchState();
  const lines = [...new Set(flights.flatMap((flight) => flight.lines))].toSorted();

  function renderSelect(name: string, label: string, defaultText: string, options: Option[]) {
    return (
      <Select
        aria-label={label}
        value={parameters.get(name) ?? ""}
        options={[["", defaultText], ...options]}
        onChange={(value) => updateSearch({ [name]: value, offset: null })}
      />
    );
  }

  return (
    <search className={`row wrap ${styles.filters}`}>
      <SearchInput label={text.search} />
      {renderSelect(
        "line",
        common.line,
        text.allLines,
        lines.map((line) => [line || UNNAMED_LINE, formatLine(line)]),
      )}
      {renderSelect(
        "class",
        common.class,
        text.allClasses,
        Object.keys(classes).map((label) => [label, getClassName(label)]),
      )}
      {renderSelect(
        "grade",
        common.grade,
        text.allGrades,
        GRADES.toReversed().map((grade) => [grade, common.grades[grade]]),
      )}
      {renderSelect("status", text.status, text.statusGroups.open, [
        ["all", text.statusGroups.all],
        ...Object.entries(text.statuses),
        ["rejected", text.statusGroups.rejected],
      ])}
      {renderSelect("flag", text.flag, text.noFlag, [
        ["overdue", text.overdue],
        ["unconfirmed", text.unconfirmed],
        ["rejected_before", text.rejectedBefore],
      ])}
      {renderSelect("order", text.order, text.orders.urgency, [
        ["tower", text.orders.tower],
        ["id", text.orders.id],
      ])}
    </search>
  );
}
