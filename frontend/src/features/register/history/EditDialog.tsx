import { type ChangeEvent, useState } from "react";
import { ApiError } from "@/api/errors";
import { GRADES } from "@/api/run";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { Field, Select } from "@/ui/Field";
import { Notice } from "@/ui/Notice";
import { PropertyList } from "@/ui/Page";
import { messages } from "../messages";
import { type Defect, type DefectChange, useChangeDefect } from "../queries";

type FieldName = "grade" | "due_date" | "repaired_on" | "work_order" | "note";
type Edits = Partial<Record<FieldName, string>>;

/** A cleared repair date retracts the repair. */
function buildChange({ repaired_on, ...edits }: Edits): DefectChange {
  return {
    ...edits,
    ...(repaired_on === "" ? { status: "open" } : { repaired_on }),
  } as DefectChange;
}

/** Sends only the edited fields, with the version that was shown at the first edit. */
export function EditDialog({ defect, onClose }: { defect: Defect; onClose: () => void }) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const [edits, setEdits] = useState<Edits>({});
  const [baseVersion, setBaseVersion] = useState<number>();
  const { mutate, error, isPending } = useChangeDefect(defect.id, { hasInlineError: true });
  const hasConflict = error instanceof ApiError && error.body.code === "version_conflict";
  const [hasIncompleteDate, setIncompleteDate] = useState(false);
  const labels: Record<FieldName, string> = {
    grade: common.grade,
    due_date: text.dueDate,
    repaired_on: text.repairedOn,
    work_order: text.workOrder,
    note: text.note,
  };

  function editField(name: FieldName, value: string): void {
    setEdits({ ...edits, [name]: value });
    setBaseVersion(baseVersion ?? defect.version);
  }

  function bindField(name: FieldName) {
    return {
      value: edits[name] ?? defect[name] ?? "",
      onChange: ({ target }: ChangeEvent<HTMLInputElement | HTMLTextAreaElement>) =>
        editField(name, target.value),
    };
  }

  function saveEdits(): void {
    // An incomplete date has the value "", like a cleared one.
    const isIncomplete = document.querySelector("dialog[open] [type=date]:invalid") !== null;
    setIncompleteDate(isIncomplete);
    if (isIncomplete) return;
    // After a conflict, the notice shows the current values that this write replaces.
    const version = hasConflict ? defect.version : (baseVersion ?? defect.version);
    setBaseVersion(version);
    mutate({ version, change: buildChange(edits) }, { onSuccess: onClose });
  }

  const listCurrentValues = () =>
    (Object.keys(edits) as FieldName[]).map((name): [string, string] => [
      labels[name],
      name === "grade" ? common.grades[defect.grade] : defect[name] || "–",
    ]);

  return (
    <Dialog
      title={text.editDefect(defect.id)}
      onClose={onClose}
      onSubmit={saveEdits}
      actions={
        <Button type="submit" variant="primary" isBusy={isPending}>
          {common.save}
        </Button>
      }
    >
      {hasIncompleteDate && <Notice tone="danger">{text.dateInvalid}</Notice>}
      {error && (
        <Notice tone={hasConflict ? "warning" : "danger"}>
          {`${error.message} ${hasConflict ? text.conflictHint : ""}`}
          {hasConflict && <PropertyList entries={listCurrentValues()} />}
        </Notice>
      )}
      <div className="columns">
        <Field label={labels.work_order}>
          <input data-autofocus maxLength={200} {...bindField("work_order")} />
        </Field>
        <Field label={labels.grade}>
          <Select
            value={edits.grade ?? defect.grade}
            options={GRADES.map((grade) => [grade, common.grades[grade]])}
            onChange={(grade) => editField("grade", grade)}
          />
        </Field>
      </div>
      <div className="columns">
        <Field label={labels.due_date} hint={text.dueDateHint}>
          <input type="date" max="9999-12-31" {...bindField("due_date")} />
        </Field>
        <Field label={labels.repaired_on}>
          <input type="date" max="9999-12-31" {...bindField("repaired_on")} />
        </Field>
      </div>
      <Field label={labels.note}>
        <textarea rows={3} maxLength={2000} {...bindField("note")} />
      </Field>
    </Dialog>
  );
}
