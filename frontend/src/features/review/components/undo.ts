import type { Schemas } from "@/api/client";
import { useRunId } from "@/api/run";
import { useShortcuts } from "@/hooks/useShortcuts";
import { getMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { showErrorToast, showToast } from "@/ui/toasts";
import { messages } from "../messages";
import { outbox, undoDecision } from "../state/decisions";
import { isUnsaved } from "../state/Outbox";

type UndoListener = (update: Schemas["ReviewUpdate"]) => void;

function undoLastStep(runId: string, onUndone?: UndoListener): void {
  // With an unsaved edit, the server would undo an earlier step than the user's last.
  const unsaved = outbox.store.get().findLast((edit) => edit.runId === runId && isUnsaved(edit));
  if (unsaved) {
    showErrorToast(getMessages(messages).resolveBeforeUndo(unsaved.number));
    return;
  }
  undoDecision(runId).then(
    onUndone ?? (() => showToast(getMessages(messages).undone)),
    showErrorToast,
  );
}

export function showUndoToast(runId: string, text: string): void {
  showToast(text, { label: getMessages(commonMessages).undo, onClick: () => undoLastStep(runId) });
}

/** Bind the undo keys, and return their handler. */
export function useUndo(onUndone?: UndoListener): () => void {
  const runId = useRunId();
  const undo = () => undoLastStep(runId, onUndone);
  useShortcuts({ u: undo, "ctrl+z": undo });
  return undo;
}
