import { useMutation } from "@tanstack/react-query";
import { Check, CheckCheck, RotateCcw, Tag, Undo2, X } from "lucide-react";
import { useState } from "react";
import { ApiError } from "@/api/errors";
import { type Finding, GRADES, useRunId } from "@/api/run";
import { useShortcuts } from "@/hooks/useShortcuts";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { Button } from "@/ui/Button";
import { ChoiceDialog, containsText } from "@/ui/ChoiceDialog";
import { showErrorToast } from "@/ui/toasts";
import { useClassOptions } from "../components/FilterControls";
import { showUndoToast, useUndo } from "../components/undo";
import { messages } from "../messages";
import { changeFindings } from "../state/decisions";
import type { Change } from "../state/Outbox";
import styles from "./grid.module.css";

interface BulkActionsProps {
  selected: Finding[];
  totalCount: number;
  stateFilter: string;
  onSelectAll: () => void;
  onClear: () => void;
}

export function BulkActions({
  selected,
  totalCount,
  stateFilter,
  onSelectAll,
  onClear,
}: BulkActionsProps) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const runId = useRunId();
  const classOptions = useClassOptions();
  const undo = useUndo();
  const [isChoosingClass, setChoosingClass] = useState(false);
  const { mutate, isPending } = useMutation({
    async mutationFn(change: Change) {
      // A bulk decision overturns earlier ones only if the user has filtered by their state.
      const isProtected = ({ state }: Finding) =>
        change.state !== undefined &&
        change.state !== "open" &&
        !["open", change.state, stateFilter].includes(state);
      const targets = selected.filter((finding) => !isProtected(finding));
      if (targets.length > 0) {
        await changeFindings(runId, targets, change);
        showUndoToast(runId, text.changed(targets.length));
      }
      if (targets.length < selected.length)
        showErrorToast(text.skippedDecided(selected.length - targets.length));
    },
    onSuccess: onClear,
    onError(error) {
      if (error instanceof ApiError && error.body.code === "version_conflict") onClear();
    },
  });
  const disabled = selected.length === 0 || isPending;
  const applyChange = (change: Change) => disabled || mutate(change);
  useShortcuts({
    c: () => applyChange({ state: "confirmed" }),
    x: () => applyChange({ state: "rejected" }),
    ...Object.fromEntries(GRADES.map((grade, index) => [index + 1, () => applyChange({ grade })])),
  });
  return (
    <div className={`row wrap ${styles.actions}`}>
      <Button icon={CheckCheck} onClick={onSelectAll}>
        {text.selectAll}
      </Button>
      <strong>
        {selected.length > 0 ? text.selectedCount(selected.length) : text.findingCount(totalCount)}
      </strong>
      {selected.length > 0 && (
        <Button
          variant="ghost"
          icon={X}
          label={text.clearSelection}
          shortcut="Esc"
          onClick={onClear}
        />
      )}
      <span className="grow" />
      <Button variant="ghost" icon={Undo2} label={common.undo} shortcut="U" onClick={undo} />
      <Button icon={Tag} disabled={disabled} onClick={() => setChoosingClass(true)}>
        {text.setClass}
      </Button>
      {GRADES.map((grade, index) => (
        <Button
          key={grade}
          disabled={disabled}
          shortcut={String(index + 1)}
          onClick={() => applyChange({ grade })}
        >
          {common.grades[grade]}
        </Button>
      ))}
      <Button
        icon={RotateCcw}
        label={text.reopen}
        disabled={disabled}
        onClick={() => applyChange({ state: "open" })}
      />
      <Button
        variant="danger"
        icon={X}
        shortcut="X"
        disabled={disabled}
        onClick={() => applyChange({ state: "rejected" })}
      >
        {text.reject}
      </Button>
      <Button
        variant="success"
        icon={Check}
        shortcut="C"
        disabled={disabled}
        onClick={() => applyChange({ state: "confirmed" })}
      >
        {text.confirm}
      </Button>
      {isChoosingClass && (
        <ChoiceDialog
          title={text.setClass}
          searchLabel={common.class}
          listChoices={(searchText) =>
            classOptions
              .filter(([, name]) => containsText(name, searchText))
              .map(([label, name]) => ({ key: label, text: name, value: label }))
          }
          onClose={() => setChoosingClass(false)}
          onChoose={(label) => {
            setChoosingClass(false);
            applyChange({ label });
          }}
        />
      )}
    </div>
  );
}
