import { useState } from "react";
import { useMessages } from "@/i18n";
import type { Point } from "@/ui/viewer/geometry";
import { useZones, type Zone, type ZoneChange } from "./api";
import { zoneMessages } from "./messages";
import { clampToFrame, MAX_VERTEX_COUNT, MIN_VERTEX_COUNT } from "./polygon";

/** A polygon on the canvas. `base` is the saved zone from which it was derived, if any. */
export interface Shape {
  kind: Zone["kind"];
  points: Point[];
  base?: Zone;
}

/** The selection and the unsaved draft of a camera's zones. Only `saveDraft` saves a draft. */
export function useZoneEditor(cameraId: number) {
  const text = useMessages(zoneMessages);
  const { zones, changeZone, isPending } = useZones(cameraId);
  const [selectedId, setSelectedId] = useState<string>();
  const [draft, setDraft] = useState<Shape>();
  const [vertexIndex, selectVertex] = useState<number>();
  const [zoneToDelete, requestDeletion] = useState<Zone>();

  const selected = zones.find(({ id }) => id === selectedId);
  const savedShape = selected?.points
    ? { kind: selected.kind, points: selected.points, base: selected }
    : undefined;
  const shape: Shape | undefined = draft ?? savedShape;
  const isDrawing = draft !== undefined && !draft.base;
  const hasConflict = !isPending && !!draft?.base && draft.base.version !== selected?.version;
  const pointCount = shape?.points.length ?? 0;
  const canRemoveVertex = isDrawing
    ? pointCount > 0
    : vertexIndex !== undefined && pointCount > MIN_VERTEX_COUNT;

  function selectZone(id?: string): void {
    setDraft(undefined);
    selectVertex(undefined);
    setSelectedId(id);
  }

  function submitChange(change: ZoneChange): void {
    if (!isPending) changeZone(change, { onSuccess: ({ id }) => selectZone(id) });
  }

  function setPoints(points: Point[]): void {
    if (shape && !isPending && points.length <= MAX_VERTEX_COUNT) setDraft({ ...shape, points });
  }

  return {
    zones,
    selected,
    shape,
    hasDraft: draft !== undefined,
    isDrawing,
    isPending,
    hasConflict,
    canRemoveVertex,
    vertexIndex,
    zoneToDelete,
    selectZone,
    selectVertex,
    setPoints,
    requestDeletion,
    deleteZone: (zone: Zone) => submitChange({ action: "delete", zone }),
    undoZone: (zone: Zone) => zone.can_undo && submitChange({ action: "undo", zone }),
    discardDraft: () => selectZone(draft ? selectedId : undefined),
    /** Deleted zones keep their numbers, so that no other zone is renamed. */
    formatName(zone: Zone): string {
      const index = zones
        .filter(({ kind }) => kind === zone.kind)
        .findIndex((z) => z.id === zone.id);
      return `${text.kinds[zone.kind]} ${index + 1}`;
    },
    startDrawing(kind: Zone["kind"]): void {
      selectZone();
      setDraft({ kind, points: [] });
    },
    appendVertex(point: Point): void {
      setPoints([...(shape?.points ?? []), clampToFrame(point)]);
    },
    removeVertex(): void {
      if (!shape || !canRemoveVertex) return;
      setPoints(shape.points.toSpliced(isDrawing ? -1 : (vertexIndex as number), 1));
      selectVertex(undefined);
    },
    saveDraft(): void {
      if (!draft || pointCount < MIN_VERTEX_COUNT) return;
      const { kind, points, base } = draft;
      submitChange(base ? { action: "edit", zone: base, points } : { action: "add", kind, points });
    },
    saveDraftAsNew(): void {
      if (draft) submitChange({ action: "add", kind: draft.kind, points: draft.points });
    },
  };
}

export type ZoneEditor = ReturnType<typeof useZoneEditor>;
