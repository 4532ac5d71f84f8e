import { useEffect, useState } from "react";
import { CachedImage } from "./CachedImage";
import styles from "./ImageViewer.module.css";

// A reviewer who moves on sooner never needs the full-size file.
const FULL_IMAGE_DELAY_MS = 500;

interface PhotoLayersProps {
  url: string;
  fullUrl?: string;
  displayWidth: number;
  imageWidth: number;
  onSettled: (isLoaded: boolean) => void;
}

/** The preview, covered by the full-size image once the preview is too coarse for the view. */
export function PhotoLayers({
  url,
  fullUrl,
  displayWidth,
  imageWidth,
  onSettled,
}: PhotoLayersProps) {
  const [previewWidth, setPreviewWidth] = useState(0);
  const [isFullShown, setFullShown] = useState(false);
  const isCoarse =
    previewWidth > 0 && previewWidth < Math.min(displayWidth * devicePixelRatio, imageWidth);
  useEffect(() => {
    if (!isCoarse) return;
    const timer = setTimeout(() => setFullShown(true), FULL_IMAGE_DELAY_MS);
    return () => clearTimeout(timer);
  }, [isCoarse]);
  return (
    <div className={styles.layers}>
      <CachedImage
        url={url}
        onSettled={({ naturalWidth }) => {
          setPreviewWidth(naturalWidth);
          onSettled(naturalWidth > 0);
        }}
      />
      {isFullShown && fullUrl && <img src={fullUrl} alt="" decoding="async" draggable={false} />}
    </div>
  );
}
