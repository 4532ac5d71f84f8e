import { RotateCw } from "lucide-react";
import { useState } from "react";
import { Outlet } from "react-router";
import { buildRunPath } from "@/api/run";
import { useStore } from "@/hooks/store";
import { useShortcuts } from "@/hooks/useShortcuts";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { Button, LinkButton } from "@/ui/Button";
import { Notice } from "@/ui/Notice";
import { messages } from "../messages";
import { outbox, retryEdits } from "../state/decisions";
import { isUnsaved } from "../state/Outbox";
import { ShortcutsDialog } from "./ShortcutsDialog";
import styles from "./Workbench.module.css";

function UnsavedBanner() {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const edits = useStore(outbox.store).filter(isUnsaved);
  const [first] = edits;
  if (!first) return null;
  return (
    <div className={styles.banner} data-testid="unsaved">
      <Notice tone="danger">
        <div className="row">
          <span className="grow">
            <strong>{text.unsavedCount(new Set(edits.map(({ number }) => number)).size)}</strong>{" "}
            {first.error}
          </span>
          {edits.some(({ status }) => status === "failed") && (
            <Button icon={RotateCw} onClick={retryEdits}>
              {common.retry}
            </Button>
          )}
          <LinkButton
            to={buildRunPath(first.runId, "review", { finding: first.number })}
          >{`${text.show} ${first.number}`}</LinkButton>
        </div>
      </Notice>
    </div>
  );
}

export function ReviewLayout() {
  const [isHelpOpen, setHelpOpen] = useState(false);
  useShortcuts({ "?": () => setHelpOpen(true) });
  return (
    <>
      <UnsavedBanner />
      <Outlet context={() => setHelpOpen(true)} />
      {isHelpOpen && <ShortcutsDialog onClose={() => setHelpOpen(false)} />}
    </>
  );
}
