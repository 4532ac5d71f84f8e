import { BellOff, Check, CheckCheck } from "lucide-react";
import { useEffect, useState } from "react";
import { useRunId } from "@/api/run";
import { DecisionButton } from "@/features/review/components/DecisionButton";
import { useMessages } from "@/i18n";
import { EmptyState } from "@/ui/EmptyState";
import { VirtualGrid } from "@/ui/VirtualGrid";
import { findNewAlarms } from "../alarms";
import {
  buildConsolePath,
  type CameraEvent,
  type ConsoleState,
  useAcknowledgement,
  useConsole,
} from "../api";
import styles from "../components/console.module.css";
import { EVENT_ROW_HEIGHT_PX, EventRow } from "../components/EventRow";
import { messages } from "../messages";

const REACTION_TIME_MS = 600;

/** Return whether a new alarm has just moved the rows, so that a click could hit an unseen one. */
function useIsShifting(state: ConsoleState): boolean {
  const [previous, setPrevious] = useState(state);
  const [newAlarm, setNewAlarm] = useState<CameraEvent>();
  if (previous !== state) {
    setPrevious(state);
    setNewAlarm(findNewAlarms(previous, state)[0] ?? newAlarm);
  }
  useEffect(() => {
    if (!newAlarm) return;
    const timer = setTimeout(() => setNewAlarm(undefined), REACTION_TIME_MS);
    return () => clearTimeout(timer);
  }, [newAlarm]);
  return newAlarm !== undefined;
}

export function AlarmPanel() {
  const text = useMessages(messages);
  const runId = useRunId();
  const state = useConsole();
  const { alarms } = state;
  const isShifting = useIsShifting(state);
  const acknowledge = useAcknowledgement();
  return (
    <aside className={styles.panel} aria-label={text.alarms}>
      <header className={`row ${styles.panelHeader}`}>
        <h2 className="grow">{text.alarms}</h2>
        {alarms.length > 1 && (
          <DecisionButton
            icon={CheckCheck}
            disabled={isShifting}
            onClick={() => acknowledge(alarms)}
          >
            {text.acknowledgeCount(alarms.length)}
          </DecisionButton>
        )}
      </header>
      {alarms.length === 0 ? (
        <EmptyState icon={BellOff} title={text.noAlarms} description={text.noAlarmsHint} />
      ) : (
        <VirtualGrid
          label={text.unacknowledged}
          items={alarms}
          rowHeight={EVENT_ROW_HEIGHT_PX}
          getItemKey={({ id }) => id}
          renderItem={(event) => (
            <EventRow event={event} to={buildConsolePath(runId, "events", { event: event.id })}>
              <DecisionButton
                icon={Check}
                label={text.acknowledge}
                disabled={isShifting}
                onClick={() => acknowledge([event])}
              />
            </EventRow>
          )}
        />
      )}
    </aside>
  );
}
