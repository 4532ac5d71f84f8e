import { Merge, ScanSearch } from "lucide-react";
import { buildRunPath, useRunId } from "@/api/run";
import { useMessages } from "@/i18n";
import { LinkButton } from "@/ui/Button";
import { EmptyState, ErrorState, LoadingState } from "@/ui/EmptyState";
import { Page } from "@/ui/Page";
import { VirtualGrid } from "@/ui/VirtualGrid";
import { useUndo } from "../components/undo";
import { messages } from "../messages";
import { useFindings, useMergeSuggestions } from "../state/useFindings";
import { MergeRow } from "./MergeRow";

export function MergesPage() {
  const text = useMessages(messages);
  const runId = useRunId();
  const { findings, towers } = useFindings();
  const { data: suggestions, error, refetch } = useMergeSuggestions();
  useUndo();
  if (!suggestions)
    return error ? <ErrorState error={error} onRetry={refetch} /> : <LoadingState />;
  if (suggestions.length === 0) {
    return (
      <EmptyState icon={Merge} title={text.noMerges} description={text.noMergesHint}>
        <LinkButton variant="primary" icon={ScanSearch} to={buildRunPath(runId, "review")}>
          {text.goToReview}
        </LinkButton>
      </EmptyState>
    );
  }
  return (
    <Page title={`${text.suggestedMerges} (${suggestions.length})`} description={text.mergesHint}>
      <VirtualGrid
        label={text.suggestedMerges}
        items={suggestions}
        rowHeight={264}
        getItemKey={({ numbers }) => numbers.join()}
        renderItem={({ numbers, label, tower_id }) => (
          <MergeRow
            label={label}
            tower={towers.get(tower_id)}
            sightings={numbers.flatMap((number) => findings.get(number) ?? [])}
          />
        )}
      />
    </Page>
  );
}
