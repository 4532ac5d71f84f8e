import { DecisionButton } from "@/features/review/components/DecisionButton";
import { Dialog } from "@/ui/Dialog";

interface ConfirmDialogProps {
  title: string;
  description: string;
  /** The text of the confirming button. It defaults to `title`. */
  action?: string;
  onConfirm: () => void;
  onClose: () => void;
}

/** Ask before a destructive action. The second click of a double click cannot confirm it. */
export function ConfirmDialog(props: ConfirmDialogProps) {
  const { title, description, action = title, onConfirm, onClose } = props;
  return (
    <Dialog
      title={title}
      onClose={onClose}
      actions={
        <DecisionButton
          variant="danger"
          data-autofocus
          onClick={() => {
            onClose();
            onConfirm();
          }}
        >
          {action}
        </DecisionButton>
      }
    >
      <p>{description}</p>
    </Dialog>
  );
}
