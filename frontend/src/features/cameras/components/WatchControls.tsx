import { useMutation, useSuspenseQuery } from "@tanstack/react-query";
import { Play, Square } from "lucide-react";
import { useState } from "react";
import { describeError } from "@/api/errors";
import { connectionStore } from "@/api/liveUpdates";
import { useStore } from "@/hooks/store";
import { useMessages } from "@/i18n";
import { Button } from "@/ui/Button";
import { Notice } from "@/ui/Notice";
import { messages } from "../messages";
import { serviceQuery, updateService } from "../settings/api";
import { ConfirmDialog } from "./ConfirmDialog";
import styles from "./console.module.css";

const TONES = {
  running: "success",
  starting: "accent",
  stopping: "warning",
  stopped: "danger",
  unknown: "warning",
} as const;

export function WatchStatus({ state }: { state: keyof typeof TONES }) {
  const shownState = useStore(connectionStore).isConnected ? state : "unknown";
  return (
    <span className={styles.watchStatus} data-tone={TONES[shownState]} data-testid="watch-status">
      {useMessages(messages).watchStates[shownState]}
    </span>
  );
}

/** The state of the workspace's `watch`, and the button that starts or stops it. */
export function WatchControls() {
  const text = useMessages(messages);
  const { is_enabled, is_running, error } = useSuspenseQuery(serviceQuery).data;
  const { mutate, isPending, variables } = useMutation({ mutationFn: updateService });
  const [isConfirming, setConfirming] = useState(false);
  const isStarting = is_enabled && !error;
  // A `watch` that was started by hand runs without being enabled here.
  const runningState = !is_enabled && variables?.is_enabled === false ? "stopping" : "running";
  return (
    <>
      <WatchStatus state={is_running ? runningState : isStarting ? "starting" : "stopped"} />
      <Button
        variant={is_enabled ? "default" : "primary"}
        icon={is_enabled ? Square : Play}
        isBusy={isPending}
        onClick={() => (is_enabled ? setConfirming(true) : mutate({ is_enabled: true }))}
      >
        {is_enabled ? text.stop : text.start}
      </Button>
      {isConfirming && (
        <ConfirmDialog
          title={text.stop}
          description={text.stopWarning}
          onConfirm={() => mutate({ is_enabled: false })}
          onClose={() => setConfirming(false)}
        />
      )}
    </>
  );
}

export function WatchErrorNotice() {
  const text = useMessages(messages);
  const { error } = useSuspenseQuery(serviceQuery).data;
  return (
    error && (
      <Notice tone="danger">
        <strong>{text.startFailed}</strong> {describeError(error)}
      </Notice>
    )
  );
}
