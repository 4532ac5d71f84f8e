import { Check, RotateCcw, X } from "lucide-react";
import { useState } from "react";
import { connectionStore } from "@/api/liveUpdates";
import { type Finding, useRunId } from "@/api/run";
import { useShortcuts } from "@/hooks/useShortcuts";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { DecisionButton } from "../components/DecisionButton";
import { messages } from "../messages";
import { editFinding, outbox } from "../state/decisions";
import { useFindings } from "../state/useFindings";

type State = Finding["state"];

/** Confirm, Reject and Reopen, with their keys. */
export function DecisionControls({
  finding,
  onDecided,
}: {
  finding: Finding;
  onDecided: () => void;
}) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const runId = useRunId();
  // The state that this reviewer knows of. Any other has arrived while the finding was on screen.
  const [known, setKnown] = useState({ number: finding.number, state: finding.state });
  const [overrulingState, setOverrulingState] = useState<State>();
  const { findings } = useFindings();
  if (known.number !== finding.number) {
    // When someone merges the finding on screen, the page moves to its defect by itself.
    const wasMerged = findings.get(known.number)?.merged_into === finding.number;
    setKnown({ number: finding.number, state: wasMerged ? known.state : finding.state });
    setOverrulingState(undefined);
  }

  function saveState(state: State): void {
    const isBlocked =
      !connectionStore.get().isConnected ||
      outbox.list({ runId, number: finding.number }).some(({ status }) => status === "conflict");
    editFinding(runId, finding, { state });
    setKnown({ number: finding.number, state });
    setOverrulingState(undefined);
    if (state !== "open" && !isBlocked) onDecided();
  }

  function requestState(state: State): void {
    const isOverruling = ![known.state, state, "open"].includes(finding.state);
    if (isOverruling) setOverrulingState(state);
    else saveState(state);
  }

  useShortcuts({ c: () => requestState("confirmed"), x: () => requestState("rejected") });
  return (
    <div className="row">
      <div className="columns grow">
        <DecisionButton
          variant="success"
          icon={Check}
          shortcut="C"
          onClick={() => requestState("confirmed")}
        >
          {text.confirm}
        </DecisionButton>
        <DecisionButton
          variant="danger"
          icon={X}
          shortcut="X"
          onClick={() => requestState("rejected")}
        >
          {text.reject}
        </DecisionButton>
      </div>
      {finding.state !== "open" && (
        <DecisionButton icon={RotateCcw} label={text.reopen} onClick={() => requestState("open")} />
      )}
      {overrulingState && (
        <Dialog
          title={text.overruleTitle}
          onClose={() => setOverrulingState(undefined)}
          onSubmit={() => saveState(overrulingState)}
          actions={
            <Button type="submit" variant="danger">
              {text.replace}
            </Button>
          }
        >
          <p>{text.overrule(finding.number, finding.reviewer, common.states[finding.state])}</p>
        </Dialog>
      )}
    </div>
  );
}
