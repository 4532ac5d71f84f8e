import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useRef, useState } from "react";
import { INLINE_ERROR } from "@/api/queryClient";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { Notice } from "@/ui/Notice";
import { type CameraConfig, refreshSettings } from "./api";
import { findChanges } from "./values";

/** The props of every dialog that edits cameras.toml. */
export interface ConfigDialogProps {
  runId?: string;
  config: CameraConfig;
  onClose: () => void;
}

interface SettingsDialogProps<T> extends ConfigDialogProps {
  title: string;
  /** The table of `config` that is edited. */
  stored: T;
  save: (body: { version: string; changes: T }) => Promise<unknown>;
  children: (value: T, update: (changes: Partial<T>) => void) => ReactNode;
}

function revealElement(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: "nearest" });
}

/** A form that saves only its changed keys, and is refused if its table has changed meanwhile. */
export function SettingsDialog<T extends object>(props: SettingsDialogProps<T>) {
  const { title, config, stored, save, onClose, children } = props;
  const common = useMessages(commonMessages);
  const ref = useRef<HTMLFieldSetElement>(null);
  const [initial] = useState({ stored, version: config.version });
  const [value, setValue] = useState(stored);
  const isOutdated = JSON.stringify(stored) !== JSON.stringify(initial.stored);
  const { mutate, error, isPending } = useMutation({
    mutationFn: () =>
      save({
        version: isOutdated ? initial.version : config.version,
        changes: findChanges(initial.stored, value),
      }),
    onSettled: refreshSettings,
    meta: INLINE_ERROR,
  });
  return (
    <Dialog
      isWide
      title={title}
      onClose={onClose}
      onSubmit={() =>
        ref.current?.form?.reportValidity() && mutate(undefined, { onSuccess: onClose })
      }
      actions={
        <Button type="submit" variant="primary" isBusy={isPending}>
          {common.save}
        </Button>
      }
    >
      {error && (
        <div ref={revealElement}>
          <Notice tone="danger">{error.message}</Notice>
        </div>
      )}
      <fieldset ref={ref} className="stack" disabled={isPending}>
        {children(value, (changes) => setValue((previous) => ({ ...previous, ...changes })))}
      </fieldset>
    </Dialog>
  );
}
