import { FlaskConical } from "lucide-react";
import type { Schemas } from "@/api/client";
import { buildCloseUpUrl, type Finding, useClassNames, useRun } from "@/api/run";
import { FindingHistoryBadge } from "@/features/register/badges";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { formatDate } from "@/i18n/format";
import { Badge, StateBadge } from "@/ui/Badge";
import { CachedImage } from "@/ui/viewer/CachedImage";
import { formatScore } from "../components/FindingCard";
import { PhotoFacts } from "../components/PhotoFacts";
import workbenchStyles from "../components/Workbench.module.css";
import { messages } from "../messages";
import { useFindings } from "../state/useFindings";
import { DecisionControls } from "./DecisionControls";
import { FindingFields } from "./FindingFields";
import styles from "./queue.module.css";
import { MergeCandidates, MergedSightings } from "./Sightings";
import { UnsavedNotice } from "./UnsavedNotice";

interface FindingPanelProps {
  finding: Finding;
  photo: Schemas["PhotoDetails"] | undefined;
  onSelect: (finding: Finding) => void;
  onDecided: () => void;
}

export function FindingPanel({ finding, photo, onSelect, onDecided }: FindingPanelProps) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const run = useRun();
  const getClassName = useClassNames();
  const { towers, savedFindings } = useFindings();
  const isExperimental = run.classes.some(
    ({ name, is_experimental }) => name === finding.label && is_experimental,
  );
  return (
    <aside className={`stack ${workbenchStyles.panel}`}>
      <header className="row">
        <div className="grow">
          <h2 className="truncate">{getClassName(finding.label)}</h2>
          <p className="muted truncate">
            <span data-testid="number">{finding.number}</span>
            {` · ${finding.score === null ? "" : common.score} ${formatScore(finding, text.drawn)}`}
          </p>
        </div>
        <span data-testid="state">
          <StateBadge state={finding.state} />
        </span>
      </header>
      <div className={styles.closeUp} data-testid="close-up">
        {/* The server crops the saved box. */}
        <CachedImage url={buildCloseUpUrl(run.id, savedFindings.get(finding.number) ?? finding)} />
        {isExperimental && (
          <Badge tone="warning" icon={FlaskConical}>
            {text.experimental}
          </Badge>
        )}
      </div>
      <DecisionControls finding={finding} onDecided={onDecided} />
      <FindingHistoryBadge finding={finding} />
      <UnsavedNotice number={finding.number} />
      <FindingFields finding={finding} />
      <MergedSightings finding={finding} onSelect={onSelect} />
      <MergeCandidates finding={finding} />
      {photo && (
        <PhotoFacts
          photo={photo}
          towers={towers}
          extraEntries={[
            [
              common.reviewer,
              finding.reviewed && `${finding.reviewer} · ${formatDate(finding.reviewed)}`,
            ],
          ]}
        />
      )}
    </aside>
  );
}
