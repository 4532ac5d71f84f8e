import { SearchX } from "lucide-react";
import { useRef } from "react";
import { useElementSize } from "@/hooks/useElementSize";
import { useSearchState } from "@/hooks/useSearchState";
import { useMessages } from "@/i18n";
import { formatCount } from "@/i18n/format";
import { Button } from "@/ui/Button";
import { EmptyState } from "@/ui/EmptyState";
import { Select } from "@/ui/Field";
import { VirtualGrid } from "@/ui/VirtualGrid";
import { type Camera, useConsole } from "../api";
import { CAMERA_STATES, type DisplayState } from "../cameraStates";
import layoutStyles from "../components/console.module.css";
import { messages } from "../messages";
import { AlarmPanel } from "./AlarmPanel";
import { CameraTile } from "./CameraTile";
import styles from "./live.module.css";
import { computeWallLayout, selectCameras, TILE_WIDTHS_PX } from "./wall";

const MAX_THUMBNAIL_WIDTH_PX = 480;

function CameraWall({ cameras, tileWidth }: { cameras: Camera[]; tileWidth?: number }) {
  const text = useMessages(messages);
  const ref = useRef<HTMLDivElement>(null);
  const size = useElementSize(ref);
  const { columnCount, rowHeight, isCompact } = computeWallLayout(size, cameras.length, tileWidth);
  const isLarge = size.width / columnCount > MAX_THUMBNAIL_WIDTH_PX;
  return (
    <div ref={ref} className={styles.wall}>
      {size.width > 0 && (
        <VirtualGrid
          key={rowHeight} // The grid caches the height of its rows.
          label={text.cameras}
          items={cameras}
          rowHeight={rowHeight}
          minColumnWidth={size.width / (columnCount + 0.5)} // The half leaves room for a scroll bar.
          getItemKey={({ id }) => id}
          renderItem={(camera) => (
            <CameraTile camera={camera} isCompact={isCompact} isLarge={isLarge} />
          )}
        />
      )}
    </div>
  );
}

export function LivePage() {
  const text = useMessages(messages);
  const { cameras } = useConsole();
  const [parameters, updateSearch] = useSearchState();
  const filter = parameters.get("state") ?? "";
  const searchText = parameters.get("search") ?? "";
  const tileSize = parameters.get("size") ?? "auto";
  const shownCameras = selectCameras(cameras, filter, searchText);
  const filters = Object.entries({ "": text.all, ...text.states });
  return (
    <div className={layoutStyles.split}>
      <div className={layoutStyles.main}>
        <div className={`row wrap ${styles.filters}`}>
          {filters.map(([state, title]) => {
            const count = selectCameras(cameras, state).length;
            const tone = CAMERA_STATES[state as DisplayState]?.tone;
            return (
              (count > 0 || tone !== "neutral") && (
                <Button
                  key={state}
                  variant="ghost"
                  data-tone={tone}
                  aria-pressed={state === filter}
                  onClick={() => updateSearch({ state })}
                >
                  {title} <strong data-count={count}>{formatCount(count)}</strong>
                </Button>
              )
            );
          })}
          <span className="grow" />
          <input
            type="search"
            aria-label={text.search}
            placeholder={text.search}
            value={searchText}
            onChange={({ target }) => updateSearch({ search: target.value }, { replace: true })}
          />
          <Select
            aria-label={text.tileSize}
            value={tileSize}
            options={Object.entries(text.tileSizes)}
            onChange={(size) => updateSearch({ size }, { replace: true })}
          />
        </div>
        {shownCameras.length > 0 ? (
          <CameraWall
            cameras={shownCameras}
            tileWidth={TILE_WIDTHS_PX[tileSize as keyof typeof TILE_WIDTHS_PX]}
          />
        ) : (
          <EmptyState icon={SearchX} title={text.noMatches}>
            <Button onClick={() => updateSearch({ state: null, search: null })}>
              {text.clearFilter}
            </Button>
          </EmptyState>
        )}
      </div>
      <AlarmPanel />
    </div>
  );
}
