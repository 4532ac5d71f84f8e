import { Check, Layers, RotateCcw, ScanSearch, Trash2 } from "lucide-react";
import type { Schemas } from "@/api/client";
import { connectionStore } from "@/api/liveUpdates";
import { buildRunPath, type Finding, type Photo, useClassNames, useRun } from "@/api/run";
import { useShortcuts } from "@/hooks/useShortcuts";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { Badge } from "@/ui/Badge";
import { Button, LinkButton } from "@/ui/Button";
import { Field, Select } from "@/ui/Field";
import { ProgressBar } from "@/ui/ProgressBar";
import { showErrorToast } from "@/ui/toasts";
import { DecisionButton } from "../components/DecisionButton";
import { useClassOptions } from "../components/FilterControls";
import { PhotoFacts } from "../components/PhotoFacts";
import { StateIcon } from "../components/StateIcon";
import workbenchStyles from "../components/Workbench.module.css";
import { messages } from "../messages";
import { FindingFields } from "../queue/FindingFields";
import { UnsavedNotice } from "../queue/UnsavedNotice";
import { checkPhotos, editFinding } from "../state/decisions";
import type { TowerMap } from "../state/snapshot";
import styles from "./photos.module.css";

function SelectedBox({ finding }: { finding: Finding }) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const runId = useRun().id;
  const componentOptions = useClassOptions(true);
  return (
    <>
      <UnsavedNotice number={finding.number} />
      {finding.is_component ? (
        <Field label={common.class}>
          <Select
            value={finding.label}
            options={componentOptions}
            onChange={(label) => editFinding(runId, finding, { label })}
          />
        </Field>
      ) : (
        <>
          <FindingFields finding={finding} />

          <LinkButton
            icon={ScanSearch}
            to={buildRunPath(runId, "review", { finding: finding.number })}
          >
            {text.openInReview}
          </LinkButton>
        </>
      )}
      {finding.score === null && finding.state !== "rejected" && (
        <Button
          variant="danger"
          icon={Trash2}
          onClick={() => editFinding(runId, finding, { state: "rejected" })}
        >
          {finding.is_component ? text.delete : text.reject}
        </Button>
      )}
    </>
  );
}

interface PhotoPanelProps {
  photo: Photo;
  details: Schemas["PhotoDetails"] | undefined;
  towers: TowerMap;
  findings: Finding[];
  selected: Finding | undefined;
  onSelect: (finding: Finding) => void;
  onChecked: () => void;
}

export function PhotoPanel({
  photo,
  details,
  towers,
  findings,
  selected,
  onSelect,
  onChecked,
}: PhotoPanelProps) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const { id: runId, counts } = useRun();
  const getClassName = useClassNames();
  const progressText = text.checkedCount(counts.checked_photos, counts.photos);

  function saveChecked(isChecked: boolean): void {
    checkPhotos(runId, [photo], isChecked).catch((error: Error) =>
      showErrorToast(`${text.notSaved} · ${photo.name} · ${error.message}`, {
        label: common.retry,
        onClick: () => saveChecked(isChecked),
      }),
    );
  }

  function checkAndAdvance(): void {
    if (!photo.is_checked) saveChecked(true);
    if (connectionStore.get().isConnected) onChecked();
  }

  useShortcuts({ c: checkAndAdvance });
  return (
    <aside className={`stack ${workbenchStyles.panel}`}>
      <header className="row">
        <h2 className="grow truncate" title={photo.name}>
          {photo.name}
        </h2>
        {photo.is_checked && <Badge tone="success">{text.checked}</Badge>}
        <span className="muted" data-testid="number">{`P${photo.number}`}</span>
      </header>
      <div className="row">
        <div className="columns grow">
          <DecisionButton
            variant="success"
            icon={Check}
            shortcut="C"
            title={text.checkedHint}
            onClick={checkAndAdvance}
          >
            {text.markChecked}
          </DecisionButton>
        </div>
        {photo.is_checked && (
          <DecisionButton
            icon={RotateCcw}
            label={text.markUnchecked}
            onClick={() => saveChecked(false)}
          />
        )}
      </div>
      <div className={styles.progress}>
        <small className="muted">{progressText}</small>
        <ProgressBar label={progressText} value={counts.checked_photos} max={counts.photos} />
      </div>
      <section className={styles.boxes} aria-label={text.boxesOnPhoto}>
        <h3>{text.boxesOnPhoto}</h3>
        {findings.length === 0 && <p className="muted">{text.noBoxes}</p>}
        {findings.map((finding) => (
          <button
            key={finding.number}
            type="button"
            className={workbenchStyles.row}
            aria-current={finding === selected}
            onClick={() => onSelect(finding)}
          >
            {finding.is_component ? (
              <Layers className="muted" />
            ) : (
              <StateIcon state={finding.state} />
            )}
            <span className="grow truncate">{getClassName(finding.label)}</span>
            <span className="muted">{finding.number}</span>
          </button>
        ))}
      </section>
      {selected && <SelectedBox finding={selected} />}
      {details && <PhotoFacts photo={details} towers={towers} />}
    </aside>
  );
}
