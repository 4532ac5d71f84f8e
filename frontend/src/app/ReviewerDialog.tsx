import { useState } from "react";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { Field } from "@/ui/Field";
import { messages } from "./messages";
import { getReviewer, setReviewer } from "./preferences";

const MAX_NAME_LENGTH = 80;

export function ReviewerDialog({ onClose }: { onClose: () => void }) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const [name, setName] = useState(getReviewer);
  return (
    <Dialog
      title={common.reviewer}
      onClose={onClose}
      onSubmit={() => {
        setReviewer(name.trim());
        onClose();
      }}
      actions={
        <Button type="submit" variant="primary" disabled={!name.trim()}>
          {common.save}
        </Button>
      }
    >
      <Field label={text.reviewerName} hint={text.reviewerHint}>
        <input
          data-autofocus
          value={name}
          maxLength={MAX_NAME_LENGTH}
          onFocus={({ target }) => target.select()}
          onChange={({ target }) => setName(target.value)}
        />
      </Field>
    </Dialog>
  );
}
