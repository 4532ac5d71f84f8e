import { type ComponentProps, useEffect, useRef } from "react";
import { buildPhotoUrl } from "@/api/run";
import { buildSearch } from "@/hooks/useSearchState";
import { ImageViewer } from "@/ui/viewer/ImageViewer";
import styles from "./teaching.module.css";

type ViewerProps = Omit<ComponentProps<typeof ImageViewer>, "url" | "imageSize"> & {
  runId: string;
  photoNumber: number;
  sizeWh: [number, number];
  /** The image cache has one element for each URL, so two viewers of a photo need two URLs. */
  instanceName?: string;
};

export function RunPhotoViewer({
  runId,
  photoNumber,
  sizeWh,
  instanceName,
  ...props
}: ViewerProps) {
  return (
    <ImageViewer
      url={buildPhotoUrl(runId, photoNumber, "preview") + buildSearch({ viewer: instanceName })}
      fullUrl={buildPhotoUrl(runId, photoNumber, "full")}
      imageSize={{ width: sizeWh[0], height: sizeWh[1] }}
      {...props}
    />
  );
}

/** A row of the side panel's list, which scrolls into view when it becomes current. */
export function ListButton({
  isCurrent,
  ...props
}: ComponentProps<"button"> & { isCurrent: boolean }) {
  const ref = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    if (isCurrent) ref.current?.scrollIntoView({ block: "nearest" });
  }, [isCurrent]);
  return (
    <button
      ref={ref}
      type="button"
      className={`row ${styles.item}`}
      aria-current={isCurrent}
      {...props}
    />
  );
}
