import { type ChangeEvent, type KeyboardEvent, useEffect, useRef } from "react";
import { type Finding, GRADES, type Grade, useRunId } from "@/api/run";
import { useShortcuts } from "@/hooks/useShortcuts";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { Button } from "@/ui/Button";
import { Field, FieldGroup, Select } from "@/ui/Field";
import { GRADE_TONES } from "@/ui/tone";
import { useClassOptions } from "../components/FilterControls";
import { messages } from "../messages";
import { buildEdit, editFinding, outbox } from "../state/decisions";
import { cycleValue } from "../state/queue";

type TextControl = HTMLInputElement | HTMLTextAreaElement;

const MAX_LENGTHS = { phase: 80, side: 80, note: 2000 };

function leaveOnEnter(event: KeyboardEvent<TextControl>): void {
  const isDone = event.key === "Escape" || (event.key === "Enter" && !event.shiftKey);
  if (!isDone || event.nativeEvent.isComposing) return;
  event.preventDefault();
  event.currentTarget.blur();
}

function submitTypedText(runId: string, number: string): void {
  if (outbox.list({ runId, number }).some(({ status }) => status === "typing"))
    outbox.submit({ runId, number });
}

/** The class, grade and text fields of a finding, with their keys. */
export function FindingFields({ finding }: { finding: Finding }) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const runId = useRunId();
  const classOptions = useClassOptions(finding.is_component);
  const noteRef = useRef<HTMLTextAreaElement>(null);
  const { number } = finding;
  // Leaving the finding, as the Back button does, fires no blur event.
  useEffect(() => () => submitTypedText(runId, number), [runId, number]);

  const setGrade = (grade: Grade) => editFinding(runId, finding, { grade });
  const setLabel = (label: string) => editFinding(runId, finding, { label });
  const cycleLabel = (step: number) =>
    setLabel(
      cycleValue(
        classOptions.map(([label]) => label),
        finding.label,
        step,
      ),
    );
  useShortcuts({
    ...Object.fromEntries(GRADES.map((grade, index) => [index + 1, () => setGrade(grade)])),
    g: () => setGrade(cycleValue(GRADES, finding.grade)),
    l: () => cycleLabel(1),
    "shift+l": () => cycleLabel(-1),
    n: () => noteRef.current?.focus(),
  });

  function bindText(field: keyof typeof MAX_LENGTHS) {
    return {
      value: finding[field],
      maxLength: MAX_LENGTHS[field],
      onChange: ({ target }: ChangeEvent<TextControl>) =>
        outbox.hold(buildEdit(runId, finding, { [field]: target.value })),
      onBlur: () => submitTypedText(runId, number),
      onKeyDown: leaveOnEnter,
    };
  }

  return (
    <>
      <Field label={common.class} shortcut="L">
        <Select value={finding.label} options={classOptions} onChange={setLabel} />
      </Field>
      <FieldGroup label={`${common.grade} · ${text.gradeSources[finding.grade_source]}`}>
        <div className="columns">
          {GRADES.map((grade, index) => (
            <Button
              key={grade}
              data-tone={GRADE_TONES[grade]}
              shortcut={String(index + 1)}
              aria-pressed={finding.grade === grade}
              onClick={() => setGrade(grade)}
            >
              {common.grades[grade]}
            </Button>
          ))}
        </div>
      </FieldGroup>
      <div className="columns">
        <Field label={text.phase}>
          <input list="phases" {...bindText("phase")} />
        </Field>
        <Field label={text.side}>
          <input list="sides" {...bindText("side")} />
        </Field>
      </div>
      {(["phases", "sides"] as const).map((name) => (
        <datalist key={name} id={name}>
          {text[name].map((value) => (
            <option key={value} value={value} />
          ))}
        </datalist>
      ))}
      <Field label={text.note} shortcut="N">
        <textarea ref={noteRef} rows={2} {...bindText("note")} />
      </Field>
    </>
  );
}
