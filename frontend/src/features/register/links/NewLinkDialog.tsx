import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useNavigate } from "react-router";
import { api, unwrap } from "@/api/client";
import { INLINE_ERROR } from "@/api/queryClient";
import { getReviewer } from "@/app/preferences";
import { useMessages } from "@/i18n";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { Field } from "@/ui/Field";
import { Notice } from "@/ui/Notice";
import { messages } from "../messages";
import { buildDefectPath, refreshRegister } from "../queries";

export function NewLinkDialog({ defectId, onClose }: { defectId: string; onClose: () => void }) {
  const text = useMessages(messages);
  const navigate = useNavigate();
  const [otherId, setOtherId] = useState("");
  const { mutate, error, isPending } = useMutation({
    mutationFn: () =>
      unwrap(
        api.POST("/api/register/links", {
          body: { reviewer: getReviewer(), defect_ids: [defectId, otherId] },
        }),
      ),
    onSuccess(keptId) {
      onClose();
      navigate(buildDefectPath(keptId), { replace: true });
      return refreshRegister();
    },
    meta: INLINE_ERROR,
  });
  return (
    <Dialog
      title={text.linkOther}
      onClose={onClose}
      onSubmit={mutate}
      actions={
        <Button type="submit" variant="primary" isBusy={isPending} disabled={!otherId.trim()}>
          {text.sameDefect}
        </Button>
      }
    >
      {error && <Notice tone="danger">{error.message}</Notice>}
      <Field label={text.otherId} hint={text.linkOtherHint}>
        <input
          data-autofocus
          maxLength={40}
          value={otherId}
          onChange={({ target }) => setOtherId(target.value)}
        />
      </Field>
    </Dialog>
  );
}
