import { SearchX } from "lucide-react";
import { useCallback, useLayoutEffect } from "react";
import { buildPhotoUrl, buildRunPath, type Finding, useRunId } from "@/api/run";
import { type SearchChanges, useSearchState } from "@/hooks/useSearchState";
import { useMessages } from "@/i18n";
import { LinkButton } from "@/ui/Button";
import { EmptyState, ErrorState, LoadingState } from "@/ui/EmptyState";
import { Select } from "@/ui/Field";
import { showErrorToast, showToast } from "@/ui/toasts";
import { TowerSelect } from "../components/FilterControls";
import { listPhotoFindings, PhotoCanvas } from "../components/PhotoCanvas";
import { useUndo } from "../components/undo";
import { PREFETCH_COUNT, usePrefetch } from "../components/usePrefetch";
import styles from "../components/Workbench.module.css";
import { messages } from "../messages";
import { useFindings } from "../state/useFindings";
import { PhotoList } from "./PhotoList";
import { PhotoPanel } from "./PhotoPanel";
import { usePhotoPage } from "./usePhotoPage";

export function PhotosPage() {
  const text = useMessages(messages);
  const runId = useRunId();
  const [parameters, updateSearch] = useSearchState();
  const { findings, towers } = useFindings();
  const {
    pageQuery,
    towerId,
    filter,
    photos,
    index,
    current,
    details,
    isPinned,
    showPhoto,
    turnPage,
    stepBy,
  } = usePhotoPage();
  const { data: page, error, refetch } = pageQuery;
  const photoFindings = current ? listPhotoFindings(findings, current.number) : [];
  const selected = photoFindings.find(({ number }) => number === parameters.get("finding"));

  // Pin the photo in the URL, so that a change to the list cannot change what is shown.
  useLayoutEffect(() => {
    if (current && !isPinned) showPhoto(current);
  });
  usePrefetch(
    photos
      .slice(Math.max(index, 0), index + PREFETCH_COUNT)
      .map(({ number }) => [buildPhotoUrl(runId, number, "preview")]),
  );
  const changeFilters = useCallback(
    (changes: SearchChanges) =>
      updateSearch({ ...changes, photo: null, offset: null, finding: null }),
    [updateSearch],
  );
  const selectFinding = ({ number }: Finding) =>
    updateSearch({ finding: number }, { replace: true });
  const undo = useUndo((update) => {
    const photo = update.findings[0]?.photo ?? update.photos[0]?.number;
    if (photo) updateSearch({ photo }, { replace: true });
  });

  function renderEmptyState() {
    if (error) return <ErrorState error={error} onRetry={refetch} />;
    if (!page || page.total > 0) return <LoadingState />;
    return (
      <EmptyState icon={SearchX} title={text.noMatches}>
        <LinkButton to={buildRunPath(runId, "photos")}>{text.clearFilters}</LinkButton>
      </EmptyState>
    );
  }

  return (
    <div className={styles.workbench}>
      <div className={styles.list}>
        <div className={styles.filters}>
          <TowerSelect towers={towers} value={towerId} onChange={changeFilters} />
          <Select
            className={styles.wide}
            aria-label={text.photoFilter}
            value={filter}
            options={Object.entries(text.photoFilters)}
            onChange={(show) => changeFilters({ show })}
          />
        </div>
        {page && (
          <PhotoList
            key={`${towerId} ${filter} ${page.offset}`}
            photos={photos}
            page={page}
            towers={towers}
            index={index}
            onSelect={showPhoto}
            onTurnPage={(step) => turnPage(step).catch(showErrorToast)}
          />
        )}
      </div>
      {current && page ? (
        <>
          <PhotoCanvas
            photoNumber={current.number}
            sizeWh={current.size_wh}
            components={details?.components}
            findings={findings}
            selected={selected}
            viewKey={String(current.number)}
            status={text.position(
              page.offset + index + 1,
              page.total + photos.length - page.items.length,
            )}
            onSelect={selectFinding}
            onStep={(step) => stepBy(step).catch(showErrorToast)}
            onUndo={undo}
          />
          <PhotoPanel
            photo={current}
            details={details}
            towers={towers}
            findings={photoFindings}
            selected={selected}
            onSelect={selectFinding}
            onChecked={() =>
              stepBy(1).then((hasNext) => hasNext || showToast(text.lastPhoto), showErrorToast)
            }
          />
        </>
      ) : (
        <div className={styles.emptyArea}>{renderEmptyState()}</div>
      )}
    </div>
  );
}
