import { useMutation } from "@tanstack/react-query";
import { Merge, Split } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import { buildRunPath, type Finding, formatTowerName, useClassNames, useRunId } from "@/api/run";
import { useMessages } from "@/i18n";
import { DecisionButton } from "../components/DecisionButton";
import { FindingCard, formatScore } from "../components/FindingCard";
import { StateIcon } from "../components/StateIcon";
import { showUndoToast } from "../components/undo";
import { messages } from "../messages";
import { dismissMerge, mergeFindings } from "../state/decisions";
import styles from "./MergeRow.module.css";

interface MergeRowProps {
  label: string;
  tower: Parameters<typeof formatTowerName>[0];
  sightings: Finding[];
}

export function MergeRow({ label, tower, sightings }: MergeRowProps) {
  const text = useMessages(messages);
  const runId = useRunId();
  const getClassName = useClassNames();
  const [excludedNumbers, setExcludedNumbers] = useState(new Set<string>());
  const [lead, ...others] = sightings.filter(({ number }) => !excludedNumbers.has(number));
  const merge = useMutation({
    mutationFn: (into: Finding) => mergeFindings(runId, into, others),
    onSuccess: () => showUndoToast(runId, text.merged(others.length + 1)),
  });
  const dismiss = useMutation({ mutationFn: () => dismissMerge(runId, sightings) });
  return (
    <article className={styles.suggestion}>
      <header className="row">
        <h2>{getClassName(label)}</h2>
        <span className="muted grow truncate">{formatTowerName(tower)}</span>
        <DecisionButton icon={Split} isBusy={dismiss.isPending} onClick={() => dismiss.mutate()}>
          {text.dismiss}
        </DecisionButton>
        <DecisionButton
          variant="primary"
          icon={Merge}
          isBusy={merge.isPending}
          disabled={others.length === 0}
          onClick={() => lead && merge.mutate(lead)}
        >
          {text.mergeSelected}
        </DecisionButton>
      </header>
      <div className={styles.sightings}>
        {sightings.map((sighting) => (
          <FindingCard
            key={sighting.number}
            finding={sighting}
            isSelected={!excludedNumbers.has(sighting.number)}
            onToggle={() =>
              setExcludedNumbers(excludedNumbers.symmetricDifference(new Set([sighting.number])))
            }
          >
            <div className="row">
              <StateIcon state={sighting.state} />
              <Link
                className="grow"
                to={buildRunPath(runId, "review", { finding: sighting.number })}
              >
                {sighting.number}
              </Link>
              <span className="muted">{formatScore(sighting, text.drawn)}</span>
            </div>
          </FindingCard>
        ))}
      </div>
    </article>
  );
}
