import { CircleAlert, CircleCheck, X } from "lucide-react";
import { createStore, useStore } from "@/hooks/store";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { Button } from "./Button";
import styles from "./toasts.module.css";

interface Toast {
  text: string;
  isError: boolean;
  action?: { label: string; onClick: () => void };
}

const TOAST_DURATION_MS = 5000;
const ERROR_DURATION_MS = 15_000;
const MAX_TOAST_COUNT = 3;
const toastStore = createStore<Toast[]>([]);

function dismissToast(toast: Toast): void {
  toastStore.set(toastStore.get().filter((other) => other !== toast));
}

export function dismissActionToasts(): void {
  toastStore.set(toastStore.get().filter(({ action }) => !action));
}

function addToast(toast: Toast): void {
  const others = toastStore.get().filter((other) => other.text !== toast.text);
  toastStore.set([...others, toast].slice(-MAX_TOAST_COUNT));
  setTimeout(() => dismissToast(toast), toast.isError ? ERROR_DURATION_MS : TOAST_DURATION_MS);
}

export function showToast(text: string, action?: Toast["action"]): void {
  addToast({ text, isError: false, action });
}

export function showErrorToast(error: Error | string, action?: Toast["action"]): void {
  addToast({ text: typeof error === "string" ? error : error.message, isError: true, action });
}

export function Toaster() {
  const common = useMessages(commonMessages);
  return (
    <div className={styles.toaster} aria-live="polite">
      {useStore(toastStore).map((toast) => (
        <div
          key={toast.text}
          className={`row ${styles.toast}`}
          role={toast.isError ? "alert" : "status"}
          data-tone={toast.isError ? "danger" : "success"}
        >
          {toast.isError ? <CircleAlert /> : <CircleCheck />}
          <span className="grow">{toast.text}</span>
          {toast.action && (
            <Button
              onClick={() => {
                dismissToast(toast);
                toast.action?.onClick();
              }}
            >
              {toast.action.label}
            </Button>
          )}
          <Button
            variant="ghost"
            icon={X}
            label={common.close}
            onClick={() => dismissToast(toast)}
          />
        </div>
      ))}
    </div>
  );
}
