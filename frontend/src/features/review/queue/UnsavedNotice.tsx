import { useClassNames, useRunId } from "@/api/run";
import { useStore } from "@/hooks/store";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { Button } from "@/ui/Button";
import { Notice } from "@/ui/Notice";
import { PropertyList } from "@/ui/Page";
import { messages } from "../messages";
import { outbox } from "../state/decisions";
import { type Change, isUnsaved } from "../state/Outbox";
import { useFindings } from "../state/useFindings";

function ChangeSummary({ change }: { change: Change }) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const getClassName = useClassNames();
  return (
    <PropertyList
      entries={[
        [common.state, change.state && common.states[change.state]],
        [common.class, change.label && getClassName(change.label)],
        [common.grade, change.grade && common.grades[change.grade]],
        [text.phase, change.phase],
        [text.side, change.side],
        [text.note, change.note],
        [text.box, change.box?.map(Math.round).join(", ")],
      ]}
    />
  );
}

/** The edits of a finding that failed to save, with buttons to resolve them. */
export function UnsavedNotice({ number }: { number: string }) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const target = { runId: useRunId(), number };
  const saved = useFindings().savedFindings.get(number);
  useStore(outbox.store);
  const edits = outbox.list(target).filter(isUnsaved);
  if (!saved || edits.length === 0) return null;
  const change: Change = Object.assign({}, ...edits.map((edit) => edit.change));
  const isConflict = edits.some(({ status }) => status === "conflict");
  return (
    <Notice tone="danger">
      <div className="stack" data-testid="unsaved-edit">
        <p>
          <strong>{text.notSaved}</strong> · {edits[0]?.error}
        </p>
        {isConflict && (
          <div>
            {text.savedValues(saved.reviewer)}
            <ChangeSummary change={{ ...saved, box: change.box && saved.box }} />
          </div>
        )}
        <div>
          {text.ownValues}
          <ChangeSummary change={change} />
        </div>
        <div className="row wrap">
          <Button
            onClick={() =>
              isConflict ? outbox.overwrite(target, saved.version) : outbox.submit(target)
            }
          >
            {isConflict ? text.overwrite : common.retry}
          </Button>
          <Button onClick={() => outbox.discard(target)}>{common.discard}</Button>
        </div>
      </div>
    </Notice>
  );
}
