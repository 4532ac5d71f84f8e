import type { Size } from "@/hooks/useElementSize";
import type { Camera } from "../api";
import { CAMERA_STATES, getDisplayState } from "../cameraStates";

export const TILE_WIDTHS_PX = { large: 400, medium: 220, small: 88 };

const IMAGE_ASPECT_RATIO = 16 / 9;
const MIN_DETAILED_WIDTH_PX = 170;
const STATE_ORDER = Object.keys(CAMERA_STATES);
const collator = new Intl.Collator(undefined, { numeric: true });

/** Return the cameras in the state `filter`, or for "" the watched ones, the most urgent first. */
export function selectCameras(cameras: Camera[], filter: string, searchText = ""): Camera[] {
  const getRank = (camera: Camera) => STATE_ORDER.indexOf(getDisplayState(camera));
  return cameras
    .filter((camera) => (filter ? getDisplayState(camera) === filter : camera.is_watched))
    .filter(({ name }) => name.toLowerCase().includes(searchText.trim().toLowerCase()))
    .toSorted((a, b) => getRank(a) - getRank(b) || collator.compare(a.name, b.name));
}

/** Without `tileWidth`, choose the largest tiles of which `count` fit, down to the smallest. */
export function computeWallLayout(size: Size, count: number, tileWidth?: number) {
  function buildLayout(columnCount: number) {
    const width = size.width / columnCount;
    const isCompact = width < MIN_DETAILED_WIDTH_PX;
    const rowHeight = Math.floor(width / IMAGE_ASPECT_RATIO) + (isCompact ? 0 : 34);
    return { columnCount, isCompact, rowHeight };
  }
  const maxColumnCount = Math.max(1, Math.floor(size.width / (tileWidth ?? TILE_WIDTHS_PX.small)));
  for (let columnCount = 1; !tileWidth && columnCount < maxColumnCount; columnCount++) {
    const layout = buildLayout(columnCount);
    if (Math.ceil(count / columnCount) * layout.rowHeight <= size.height) return layout;
  }
  return buildLayout(maxColumnCount);
}
