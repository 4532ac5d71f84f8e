import { Merge, Split } from "lucide-react";
import { type Finding, useRunId } from "@/api/run";
import { useShortcuts } from "@/hooks/useShortcuts";
import { useMessages } from "@/i18n";
import { Badge } from "@/ui/Badge";
import { Button } from "@/ui/Button";
import { showErrorToast, showToast } from "@/ui/toasts";
import { VirtualGrid } from "@/ui/VirtualGrid";
import { FindingCard } from "../components/FindingCard";
import { messages } from "../messages";
import { mergeFindings, separateFinding } from "../state/decisions";
import { isLead } from "../state/queue";
import { useFindings, useMergeSuggestions } from "../state/useFindings";
import { useSelection } from "../state/useSelection";
import styles from "./queue.module.css";

const CARD_HEIGHT = 128;

interface SightingsProps {
  finding: Finding;
  onSelect: (finding: Finding) => void;
}

export function MergedSightings({ finding, onSelect }: SightingsProps) {
  const text = useMessages(messages);
  const runId = useRunId();
  const { findings } = useFindings();
  const sightings = finding.merged.flatMap((number) => findings.get(number) ?? []);
  if (sightings.length === 0) return null;
  return (
    <section aria-label={text.alsoSeenAs}>
      <h3>{text.alsoSeenAs}</h3>
      <div className={styles.merged}>
        {sightings.map((sighting) => (
          <FindingCard key={sighting.number} finding={sighting}>
            <div className="row">
              <span className="grow">{sighting.number}</span>
              <Button
                variant="ghost"
                icon={Split}
                label={text.separate}
                onClick={() =>
                  separateFinding(runId, sighting).then(() => onSelect(sighting), showErrorToast)
                }
              />
            </div>
            {sighting.note && <span className="muted">{sighting.note}</span>}
          </FindingCard>
        ))}
      </div>
    </section>
  );
}

/** The sightings that could be merged with `finding`. Suggested ones come first. */
export function MergeCandidates({ finding }: Pick<SightingsProps, "finding">) {
  const text = useMessages(messages);
  const runId = useRunId();
  const { findings } = useFindings();
  const suggestedNumbers = new Set(
    useMergeSuggestions().data?.find(({ numbers }) => numbers.includes(finding.number))?.numbers,
  );
  const isSuggested = ({ number }: Finding) => suggestedNumbers.has(number);
  const candidates = [...findings.values()]
    .filter((other) => other.tower_id === finding.tower_id && other.label === finding.label)
    .filter(
      (other) => other.number !== finding.number && isLead(other) && other.state !== "rejected",
    )
    .sort((a, b) => Number(isSuggested(b)) - Number(isSuggested(a)));
  const selection = useSelection(candidates, finding.number);

  function mergeSelected(): void {
    if (selection.selected.length === 0) showToast(text.selectSightingsFirst);
    else
      mergeFindings(runId, finding, selection.selected)
        .catch(showErrorToast)
        .finally(() => selection.replace([]));
  }

  useShortcuts({ m: mergeSelected });
  if (candidates.length === 0) return null;
  return (
    <section>
      <div className="row">
        <h3 className="grow">{`${text.otherSightings} (${candidates.length})`}</h3>
        <Button
          icon={Merge}
          shortcut="M"
          disabled={selection.selected.length === 0}
          onClick={mergeSelected}
        >
          {text.merge}
        </Button>
      </div>
      <div
        className={styles.candidates}
        style={{ height: CARD_HEIGHT * Math.min(Math.ceil(candidates.length / 2), 2.4) }}
      >
        <VirtualGrid
          key={finding.number}
          label={text.otherSightings}
          items={candidates}
          rowHeight={CARD_HEIGHT}
          minColumnWidth={125}
          getItemKey={({ number }) => number}
          renderItem={(candidate, index) => (
            <FindingCard
              finding={candidate}
              isSelected={selection.has(candidate)}
              onToggle={({ shiftKey }) => selection.toggle(index, shiftKey)}
            >
              <div className="row">
                <span className="grow">{candidate.number}</span>
                {isSuggested(candidate) && <Badge tone="accent">{text.suggested}</Badge>}
              </div>
            </FindingCard>
          )}
        />
      </div>
    </section>
  );
}
