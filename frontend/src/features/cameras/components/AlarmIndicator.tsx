import { useQuery } from "@tanstack/react-query";
import { BellRing, Volume2, VolumeX } from "lucide-react";
import { useEffect, useEffectEvent, useRef } from "react";
import { useMatch, useNavigate } from "react-router";
import { useRun, useRunId } from "@/api/run";
import { useStore } from "@/hooks/store";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { formatCount } from "@/i18n/format";
import { Button, LinkButton } from "@/ui/Button";
import { showErrorToast } from "@/ui/toasts";
import { playAlarmSound, prepareSound, soundBlockedStore, soundStore } from "../alarmSound";
import { countAlarms, findNewAlarms } from "../alarms";
import { buildConsolePath, type ConsoleState, createConsoleQuery } from "../api";
import { useEventNames } from "../format";
import { messages } from "../messages";

function SoundButton() {
  const text = useMessages(messages);
  const isEnabled = useStore(soundStore);
  const isBlocked = useStore(soundBlockedStore) && isEnabled;
  useEffect(() => {
    if (isEnabled) prepareSound();
  }, [isEnabled]);
  return (
    <Button
      variant="ghost"
      icon={isEnabled && !isBlocked ? Volume2 : VolumeX}
      label={text.sound[isBlocked ? "blocked" : isEnabled ? "on" : "off"]}
      aria-pressed={isEnabled}
      data-tone={isBlocked ? "warning" : undefined}
      onClick={() => {
        soundStore.set(isBlocked || !isEnabled);
        if (soundStore.get()) playAlarmSound();
      }}
    />
  );
}

function AlarmAnnouncer() {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const runId = useRunId();
  const navigate = useNavigate();
  const getEventName = useEventNames();
  const isOnLivePage = useMatch(buildConsolePath(runId));
  const { data: state } = useQuery(createConsoleQuery(runId));
  const previousState = useRef<ConsoleState>(undefined);

  const announceChanges = useEffectEvent((previous: ConsoleState, current: ConsoleState) => {
    const [alarm] = findNewAlarms(previous, current);
    const needsAttention =
      alarm ||
      countAlarms(current) > countAlarms(previous) ||
      current.storage_faults.length > previous.storage_faults.length ||
      (previous.is_running && !current.is_running);
    if (needsAttention && soundStore.get()) playAlarmSound();
    if (!alarm || isOnLivePage) return;
    showErrorToast(text.newAlarm(getEventName(alarm.label), alarm.camera), {
      label: common.open,
      onClick: () => navigate(buildConsolePath(runId, "events", { event: alarm.id })),
    });
  });
  useEffect(() => {
    if (previousState.current && state) announceChanges(previousState.current, state);
    previousState.current = state;
  }, [state]);

  const alarmCount = state ? countAlarms(state) : 0;
  return (
    <div className="row">
      {alarmCount > 0 && (
        <LinkButton
          variant="danger"
          icon={BellRing}
          label={text.unacknowledgedCount(alarmCount)}
          to={buildConsolePath(runId)}
        >
          {formatCount(alarmCount)}
        </LinkButton>
      )}
      <SoundButton />
    </div>
  );
}

/** The count of waiting alarms, which also announces new ones, on every tab of a watch run. */
export function AlarmIndicator() {
  const { id, kind } = useRun();
  return kind === "watch" && <AlarmAnnouncer key={id} />;
}
