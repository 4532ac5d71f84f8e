import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, unwrap } from "@/api/client";
import { ApiError } from "@/api/errors";
import { INLINE_ERROR } from "@/api/queryClient";
import { GRADES, type Grade } from "@/api/run";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { Field } from "@/ui/Field";
import { Notice } from "@/ui/Notice";
import { messages } from "./messages";
import { refreshRegister, useRegister } from "./queries";

const MAX_DUE_DAYS = 36_500;

export function DueDaysDialog({ onClose }: { onClose: () => void }) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const { due_days: savedDays } = useRegister();
  // `base` is what the user saw at the first edit.
  const [draft, setDraft] = useState<{
    base: typeof savedDays;
    texts: Partial<Record<Grade, string>>;
  }>();
  const { mutate, error, isPending } = useMutation({
    async mutationFn() {
      if (!draft) return;
      const entries = Object.entries(draft.texts);
      if (entries.some(([, days]) => !/^\d+$/.test(days) || Number(days) > MAX_DUE_DAYS)) {
        throw new Error(text.dueRulesInvalid);
      }
      const due_days = Object.fromEntries(entries.map(([grade, days]) => [grade, Number(days)]));
      const body = { expected_due_days: draft.base, due_days };
      await unwrap(api.POST("/api/register/due-days", { body }));
    },
    onError(error) {
      if (error instanceof ApiError && error.body.code === "rules_conflict") setDraft(undefined);
    },
    onSettled: refreshRegister,
    meta: INLINE_ERROR,
  });
  return (
    <Dialog
      title={text.dueRules}
      onClose={onClose}
      onSubmit={() => mutate(undefined, { onSuccess: onClose })}
      actions={
        <Button type="submit" variant="primary" isBusy={isPending}>
          {common.save}
        </Button>
      }
    >
      <p className="muted">{text.dueRulesHint}</p>
      {error && <Notice tone="danger">{error.message}</Notice>}
      <div className="columns">
        {GRADES.toReversed().map((grade) => (
          <Field key={grade} label={common.grades[grade]}>
            <input
              data-autofocus
              type="number"
              min={0}
              max={MAX_DUE_DAYS}
              value={draft?.texts[grade] ?? savedDays[grade]}
              onChange={({ target }) =>
                setDraft({
                  base: draft?.base ?? savedDays,
                  texts: { ...draft?.texts, [grade]: target.value },
                })
              }
            />
          </Field>
        ))}
      </div>
    </Dialog>
  );
}
