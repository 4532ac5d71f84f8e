import { Maximize, ZoomIn, ZoomOut } from "lucide-react";
import { useShortcuts } from "@/hooks/useShortcuts";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { Button } from "../Button";
import styles from "./ImageViewer.module.css";

const ZOOM_STEP = 1.5;

interface ZoomControlsProps {
  onZoom: (factor: number) => void;
  onFit: () => void;
}

/** The zoom buttons of a viewer, with their keys. */
export function ZoomControls({ onZoom, onFit }: ZoomControlsProps) {
  const common = useMessages(commonMessages);
  const zoomIn = () => onZoom(ZOOM_STEP);
  const zoomOut = () => onZoom(1 / ZOOM_STEP);
  useShortcuts({ "+": zoomIn, "=": zoomIn, "-": zoomOut, "0": onFit });
  return (
    <div className={styles.controls}>
      <Button variant="ghost" icon={ZoomIn} label={common.zoomIn} shortcut="+" onClick={zoomIn} />
      <Button
        variant="ghost"
        icon={ZoomOut}
        label={common.zoomOut}
        shortcut="-"
        onClick={zoomOut}
      />
      <Button
        variant="ghost"
        icon={Maximize}
        label={common.zoomToFit}
        shortcut="0"
        onClick={() => onFit()}
      />
    </div>
  );
}
