import { X } from "lucide-react";
import { type ReactNode, useId, useLayoutEffect, useRef } from "react";
import { createPortal } from "react-dom";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { Button } from "./Button";
import styles from "./Dialog.module.css";

interface DialogProps {
  title: string;
  onClose: () => void;
  /** Called on Enter, or by a button of type "submit" in `actions`. */
  onSubmit?: () => void;
  actions?: ReactNode;
  isWide?: boolean;
  children: ReactNode;
}

/** A modal form, which is open while it is mounted. It focuses a `data-autofocus` element. */
export function Dialog({ title, onClose, onSubmit, actions, isWide, children }: DialogProps) {
  const common = useMessages(commonMessages);
  const ref = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>("[data-autofocus]")?.focus();
    return () => dialog?.close(); // Restores the previous focus.
  }, []);
  return createPortal(
    <dialog
      ref={ref}
      className={styles.dialog}
      data-wide={isWide}
      aria-labelledby={titleId}
      onCancel={(event) => {
        if (event.target !== ref.current) return; // From a nested dialog or a file input.
        event.preventDefault();
        onClose();
      }}
    >
      <form
        noValidate
        onSubmit={(event) => {
          event.preventDefault();
          event.stopPropagation();
          onSubmit?.();
        }}
      >
        <header className="row">
          <h2 id={titleId} className="grow">
            {title}
          </h2>
          <Button variant="ghost" icon={X} label={common.close} onClick={onClose} />
        </header>
        <div className={`stack ${styles.body}`}>{children}</div>
        {actions && (
          <footer className="row">
            <Button onClick={onClose}>{common.cancel}</Button>
            {actions}
          </footer>
        )}
      </form>
    </dialog>,
    document.body,
  );
}
