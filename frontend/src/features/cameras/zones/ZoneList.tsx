import { Plus, Trash2, Undo2 } from "lucide-react";
import { DecisionButton } from "@/features/review/components/DecisionButton";
import { useMessages } from "@/i18n";
import { Badge } from "@/ui/Badge";
import { Button } from "@/ui/Button";
import { ConfirmDialog } from "../components/ConfirmDialog";
import type { Zone } from "./api";
import { zoneMessages } from "./messages";
import type { ZoneEditor } from "./useZoneEditor";
import { ZONE_TONES } from "./ZoneShapes";
import styles from "./zones.module.css";

interface ZoneListProps {
  editor: ZoneEditor;
  isSuspended: boolean;
}

function ZoneRow({ zone, editor, isSuspended }: ZoneListProps & { zone: Zone }) {
  const text = useMessages(zoneMessages);
  const name = editor.formatName(zone);
  const isActive = zone.points !== null && !isSuspended;
  return (
    <li className={styles.zoneRow} aria-label={name} data-active={isActive}>
      <button
        type="button"
        className="row grow"
        disabled={!zone.points}
        aria-pressed={zone.points !== null && zone === editor.selected}
        onClick={() => editor.selectZone(zone.id)}
      >
        <i data-tone={isActive ? ZONE_TONES[zone.kind] : "neutral"} />
        {name}
        {!isActive && <Badge>{zone.points ? text.suspended : text.deleted}</Badge>}
      </button>
      {zone.points ? (
        <>
          <DecisionButton
            variant="ghost"
            icon={Undo2}
            label={text.undoZone(name)}
            disabled={!zone.can_undo}
            onClick={() => editor.undoZone(zone)}
          />
          <Button
            variant="ghost"
            icon={Trash2}
            label={text.deleteZone(name)}
            onClick={() => editor.requestDeletion(zone)}
          />
        </>
      ) : (
        <DecisionButton variant="ghost" icon={Undo2} onClick={() => editor.undoZone(zone)}>
          {text.restore}
        </DecisionButton>
      )}
    </li>
  );
}

export function ZoneList({ editor, isSuspended }: ZoneListProps) {
  const text = useMessages(zoneMessages);
  const { zoneToDelete } = editor;
  return (
    <fieldset
      className={`stack ${styles.section}`}
      disabled={editor.hasDraft}
      aria-label={text.title}
    >
      <h2>{text.title}</h2>
      <p className={`muted ${styles.explanation}`}>{text.explanation}</p>
      <div className="columns">
        {(["zone", "ignore"] as const).map((kind) => (
          <Button key={kind} icon={Plus} onClick={() => editor.startDrawing(kind)}>
            {text.add[kind]}
          </Button>
        ))}
      </div>
      <ul>
        {editor.zones
          .filter(({ points, can_undo }) => points || can_undo)
          .map((zone) => (
            <ZoneRow key={zone.id} zone={zone} editor={editor} isSuspended={isSuspended} />
          ))}
      </ul>
      {zoneToDelete && (
        <ConfirmDialog
          title={text.deleteZone(editor.formatName(zoneToDelete))}
          description={text.deleteWarning}
          action={text.delete}
          onConfirm={() => editor.deleteZone(zoneToDelete)}
          onClose={() => editor.requestDeletion(undefined)}
        />
      )}
    </fieldset>
  );
}
