import { ArrowRightLeft, CheckCheck, ChevronLeft, ChevronRight, CircleCheck } from "lucide-react";
import { useState } from "react";
import type { Schemas } from "@/api/client";
import { buildPhotoUrl, formatTowerName, type Photo, useRun } from "@/api/run";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { formatCount } from "@/i18n/format";
import { Badge } from "@/ui/Badge";
import { Button } from "@/ui/Button";
import { Thumbnail } from "@/ui/Thumbnail";
import { VirtualGrid } from "@/ui/VirtualGrid";
import { AssignDialog } from "../components/AssignDialog";
import workbenchStyles from "../components/Workbench.module.css";
import { messages } from "../messages";
import type { TowerMap } from "../state/snapshot";
import { useSelection } from "../state/useSelection";
import styles from "./photos.module.css";
import { PAGE_SIZE } from "./usePhotoPage";

interface PhotoListProps {
  photos: Photo[];
  page: Schemas["PhotoList"];
  towers: TowerMap;
  index: number;
  onSelect: (photo: Photo) => void;
  onTurnPage: (step: number) => void;
}

export function PhotoList({ photos, page, towers, index, onSelect, onTurnPage }: PhotoListProps) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const run = useRun();
  const selection = useSelection(photos, "");
  const [assignedPhotos, setAssignedPhotos] = useState<Photo[]>();
  const selectedCount = selection.selected.length;
  const endOffset = Math.min(page.offset + PAGE_SIZE, page.total);

  function renderPhoto(photo: Photo, rowIndex: number) {
    const details = [
      ...photo.quality_issues.map((issue) => text.qualityIssues[issue]),
      ...(photo.lacks_components ? [common.retakeReasons.no_components] : []),
      formatTowerName(towers.get(photo.tower_id)),
    ];
    const tabIndex = rowIndex === index ? 0 : -1; // J and K move through the rows.
    return (
      <div className={workbenchStyles.row} aria-current={rowIndex === index}>
        <input
          type="checkbox"
          tabIndex={tabIndex}
          aria-label={text.select(photo.name)}
          checked={selection.has(photo)}
          onChange={({ nativeEvent }) =>
            selection.toggle(rowIndex, (nativeEvent as MouseEvent).shiftKey)
          }
        />
        <button
          type="button"
          tabIndex={-1}
          className={`row grow ${styles.photo}`}
          title={photo.name}
          onClick={() => onSelect(photo)}
        >
          <span className={styles.thumbnail}>
            <Thumbnail url={buildPhotoUrl(run.id, photo.number, "thumbnail")} />
          </span>
          <span className="grow truncate">
            {photo.name}
            <small className="truncate">{details.join(" · ")}</small>
          </span>
          <span className={styles.marks}>
            {photo.finding_count > 0 && <Badge tone="warning">{photo.finding_count}</Badge>}
            {photo.is_checked && (
              <CircleCheck role="img" aria-label={text.checked} color="var(--success)" />
            )}
          </span>
        </button>
      </div>
    );
  }

  return (
    <>
      <VirtualGrid
        label={text.photos}
        items={photos}
        rowHeight={54}
        activeIndex={index}
        getItemKey={({ number }) => number}
        renderItem={renderPhoto}
      />
      <div className={`row ${workbenchStyles.toolbar}`}>
        <Button
          variant="ghost"
          icon={CheckCheck}
          label={selectedCount > 0 ? text.clearSelection : text.selectAll}
          aria-pressed={selectedCount > 0}
          onClick={() => selection.replace(selectedCount > 0 ? [] : photos)}
        />
        <span className="grow" />
        {selectedCount > 0 ? (
          <Button
            variant="primary"
            icon={ArrowRightLeft}
            onClick={() => setAssignedPhotos(selection.selected)}
          >{`${text.assign} (${selectedCount})`}</Button>
        ) : (
          <>
            <Button
              variant="ghost"
              icon={ChevronLeft}
              label={text.previousPage}
              disabled={page.offset === 0}
              onClick={() => onTurnPage(-1)}
            />
            <span className="muted">{`${formatCount(Math.min(page.offset + 1, endOffset))}–${formatCount(endOffset)}`}</span>
            <Button
              variant="ghost"
              icon={ChevronRight}
              label={text.nextPage}
              disabled={endOffset >= page.total}
              onClick={() => onTurnPage(1)}
            />
          </>
        )}
      </div>
      {assignedPhotos && (
        <AssignDialog
          photos={assignedPhotos}
          onClose={() => {
            setAssignedPhotos(undefined);
            selection.replace([]);
          }}
        />
      )}
    </>
  );
}
