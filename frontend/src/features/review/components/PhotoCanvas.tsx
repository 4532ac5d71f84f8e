import {
  ChevronLeft,
  ChevronRight,
  Focus,
  Keyboard,
  Layers,
  SquareDashedMousePointer,
  Undo2,
} from "lucide-react";
import { type ReactNode, useState } from "react";
import { useOutletContext } from "react-router";
import type { Schemas } from "@/api/client";
import { buildPhotoUrl, type Finding, useClassNames, useRunId } from "@/api/run";
import { createStore, useStore } from "@/hooks/store";
import { useShortcuts } from "@/hooks/useShortcuts";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { Button } from "@/ui/Button";
import { GRADE_TONES } from "@/ui/tone";
import type { Annotation } from "@/ui/viewer/BoxOverlay";
import type { Box } from "@/ui/viewer/geometry";
import { ImageViewer } from "@/ui/viewer/ImageViewer";
import { messages } from "../messages";
import { drawFinding, editFinding } from "../state/decisions";
import type { FindingMap } from "../state/snapshot";
import { ClassDialog } from "./ClassDialog";
import styles from "./Workbench.module.css";

const viewOptionsStore = createStore({ isZoomed: false, areComponentsShown: false });

function setViewOptions(options: Partial<ReturnType<typeof viewOptionsStore.get>>): void {
  viewOptionsStore.set({ ...viewOptionsStore.get(), ...options });
}

/** Return the boxes on a photo. Rejecting a drawn component deletes it. */
export function listPhotoFindings(findings: FindingMap, photoNumber: number): Finding[] {
  return [...findings.values()]
    .filter(
      ({ photo, is_withdrawn, is_component, state }) =>
        photo === photoNumber && !is_withdrawn && !(is_component && state === "rejected"),
    )
    .sort((a, b) => a.mark - b.mark);
}

interface PhotoCanvasProps {
  photoNumber: number;
  sizeWh: [number, number];
  components: Schemas["ComponentView"][] | undefined;
  findings: FindingMap;
  selected: Finding | undefined;
  /** A change resets the zoom. */
  viewKey: string;
  status: ReactNode;
  onSelect: (finding: Finding) => void;
  onStep: (step: number) => void;
  onUndo: () => void;
}

/** The photo with its boxes and toolbar. It draws and adjusts boxes, and binds their keys. */
export function PhotoCanvas(props: PhotoCanvasProps) {
  const { photoNumber, sizeWh, components = [], findings, selected, viewKey, onStep } = props;
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const runId = useRunId();
  const getClassName = useClassNames();
  const openHelp = useOutletContext<() => void>();
  const { isZoomed, areComponentsShown } = useStore(viewOptionsStore);
  const [isDrawing, setDrawing] = useState(false);
  const [drawn, setDrawn] = useState<{ photoNumber: number; box: Box }>();
  const toggleZoom = () => setViewOptions({ isZoomed: !isZoomed });
  const toggleComponents = () => setViewOptions({ areComponentsShown: !areComponentsShown });
  const stepForward = () => onStep(1);
  const stepBack = () => onStep(-1);
  useShortcuts({
    d: () => setDrawing(!isDrawing),
    escape: () => setDrawing(false),
    z: toggleZoom,
    o: toggleComponents,
    j: stepForward,
    arrowdown: stepForward,
    arrowright: stepForward,
    k: stepBack,
    arrowup: stepBack,
    arrowleft: stepBack,
  });

  function annotateFinding({
    number,
    box,
    label,
    mark,
    state,
    grade,
    is_component,
  }: Finding): Annotation {
    const isSelected = number === selected?.number;
    const isRejected = state === "rejected";
    const findingTone = isRejected ? "neutral" : GRADE_TONES[grade];
    return {
      id: number,
      box,
      label: isSelected || is_component ? getClassName(label) : String(mark),
      tone: is_component ? "accent" : findingTone,
      isDashed: isRejected,
      isSelected,
    };
  }

  const annotations: Annotation[] = [
    ...(areComponentsShown ? components : []).map(
      ({ label, box }, index): Annotation => ({
        id: `component-${index}`,
        box,
        label: getClassName(label),
        tone: "accent",
        isDashed: true,
      }),
    ),
    ...listPhotoFindings(findings, photoNumber).map(annotateFinding),
    ...(drawn ? [{ id: "drawn", box: drawn.box, tone: "accent" as const }] : []),
  ];

  return (
    <div className={styles.canvas}>
      <ImageViewer
        url={buildPhotoUrl(runId, photoNumber, "preview")}
        fullUrl={buildPhotoUrl(runId, photoNumber, "full")}
        imageSize={{ width: sizeWh[0], height: sizeWh[1] }}
        annotations={annotations}
        focusBox={isZoomed ? selected?.box : undefined}
        viewKey={viewKey}
        isDrawing={isDrawing}
        onDraw={(box) => {
          setDrawing(false);
          setDrawn({ photoNumber, box });
        }}
        onAdjust={
          selected && !selected.merged_into
            ? (_, box) => editFinding(runId, selected, { box })
            : undefined
        }
        onSelect={(number) => {
          const finding = findings.get(number);
          if (finding) props.onSelect(finding);
        }}
      />
      <div className={`row wrap ${styles.toolbar}`}>
        <Button
          variant="ghost"
          icon={ChevronLeft}
          label={text.previous}
          shortcut="K"
          onClick={stepBack}
        />
        <span className="muted">{props.status}</span>
        <Button
          variant="ghost"
          icon={ChevronRight}
          label={text.next}
          shortcut="J"
          onClick={stepForward}
        />
        <span className="grow" />
        <Button
          variant="ghost"
          icon={Focus}
          shortcut="Z"
          aria-pressed={isZoomed}
          onClick={toggleZoom}
        >
          {text.zoom}
        </Button>
        <Button
          variant="ghost"
          icon={SquareDashedMousePointer}
          shortcut="D"
          aria-pressed={isDrawing}
          onClick={() => setDrawing(!isDrawing)}
        >
          {text.draw}
        </Button>
        <Button
          variant="ghost"
          icon={Layers}
          shortcut="O"
          aria-pressed={areComponentsShown}
          onClick={toggleComponents}
        >
          {text.components}
        </Button>
        <Button
          variant="ghost"
          icon={Undo2}
          label={common.undo}
          shortcut="U"
          onClick={props.onUndo}
        />
        <Button
          variant="ghost"
          icon={Keyboard}
          label={text.shortcuts}
          shortcut="?"
          onClick={openHelp}
        />
      </div>
      {drawn && (
        <ClassDialog
          onClose={() => setDrawn(undefined)}
          onChoose={async (label) => {
            const update = await drawFinding(runId, drawn.photoNumber, label, drawn.box);
            const finding = update.findings.find(({ number }) => number === update.subject);
            if (finding && !finding.is_component) props.onSelect(finding);
          }}
        />
      )}
    </div>
  );
}
