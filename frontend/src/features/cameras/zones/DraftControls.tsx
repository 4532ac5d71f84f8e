import { Check, Eraser } from "lucide-react";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { Button } from "@/ui/Button";
import { zoneMessages } from "./messages";
import { MIN_VERTEX_COUNT } from "./polygon";
import type { Shape, ZoneEditor } from "./useZoneEditor";
import styles from "./zones.module.css";

/** The instructions and buttons for the shape that is selected or being drawn. */
export function DraftControls({ editor, shape }: { editor: ZoneEditor; shape: Shape }) {
  const text = useMessages(zoneMessages);
  const common = useMessages(commonMessages);
  const { hasConflict, hasDraft } = editor;
  const hint = editor.isDrawing ? text.drawHint : text.editHint;
  return (
    <>
      <span className="grow" />
      <span className={styles.hint} role="status" data-tone={hasConflict ? "danger" : "neutral"}>
        {hasConflict ? text.changedElsewhere : hint}
      </span>
      <Button icon={Eraser} disabled={!editor.canRemoveVertex} onClick={editor.removeVertex}>
        {text.removeCorner}
      </Button>
      <Button shortcut="Esc" onClick={editor.discardDraft}>
        {hasDraft ? common.discard : common.close}
      </Button>
      <Button
        key={String(hasConflict)} // A press that began on "Save" must not end on the other action.
        variant="primary"
        icon={Check}
        isBusy={editor.isPending}
        disabled={!hasDraft || shape.points.length < MIN_VERTEX_COUNT}
        onClick={hasConflict ? editor.saveDraftAsNew : editor.saveDraft}
      >
        {hasConflict ? text.saveAsNew : common.save}
      </Button>
    </>
  );
}
