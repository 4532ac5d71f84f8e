import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, unwrap } from "@/api/client";
import { refreshJobs } from "@/api/jobs";
import { INLINE_ERROR } from "@/api/queryClient";
import { buildRunParams } from "@/api/run";
import { useMessages } from "@/i18n";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { Notice } from "@/ui/Notice";
import { showToast } from "@/ui/toasts";
import { messages } from "./messages";
import { type TowerListChoice, TowerListField } from "./TowerListField";

/** Add or replace the tower list of an existing run. */
export function TowerListDialog({ runId, onClose }: { runId: string; onClose: () => void }) {
  const text = useMessages(messages);
  const [towerList, setTowerList] = useState<TowerListChoice>();
  const { mutate, error, isPending } = useMutation({
    mutationFn: ({ path, datum }: TowerListChoice) =>
      unwrap(
        api.POST("/api/runs/{run_id}/tower-list", {
          ...buildRunParams(runId),
          body: { towers: path, datum },
        }),
      ),
    onSuccess() {
      showToast(text.towerListQueued);
      refreshJobs();
      onClose();
    },
    meta: INLINE_ERROR,
  });
  return (
    <Dialog
      title={text.towerList}
      onClose={onClose}
      onSubmit={() => towerList && mutate(towerList)}
      actions={
        <Button type="submit" variant="primary" disabled={!towerList} isBusy={isPending}>
          {text.apply}
        </Button>
      }
    >
      <TowerListField value={towerList} onChange={setTowerList} />
      {error && <Notice tone="danger">{error.message}</Notice>}
    </Dialog>
  );
}
