import { useMutation } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { useState } from "react";
import { api, type Schemas, unwrap } from "@/api/client";
import { INLINE_ERROR } from "@/api/queryClient";
import { type Language, useLanguage, useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { Field, Select } from "@/ui/Field";
import { Notice } from "@/ui/Notice";
import { messages } from "../messages";
import type { Selection } from "./selection";

type Format = Schemas["WorkOrderExportRequest"]["format"];

interface ExportProps {
  selection: Selection;
  defectCount: number;
}

const BLOB_LIFETIME_MS = 60_000;

function saveBlob(blob: Blob, name: string): void {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), BLOB_LIFETIME_MS);
}

function ExportDialog({ selection, defectCount, onClose }: ExportProps & { onClose: () => void }) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const [format, setFormat] = useState<Format>("xlsx");
  const [language, setLanguage] = useState(useLanguage());
  const { mutate, error, isPending } = useMutation({
    async mutationFn() {
      const body = { selection, format, language };
      const request = api.POST("/api/register/work-orders/export", { body, parseAs: "blob" });
      const isoDate = new Date().toLocaleDateString("sv");
      saveBlob(await unwrap(request), `work-orders-${isoDate}.${format}`);
    },
    meta: INLINE_ERROR,
  });
  return (
    <Dialog
      title={text.exportOrders}
      onClose={onClose}
      onSubmit={() => mutate(undefined, { onSuccess: onClose })}
      actions={
        <Button data-autofocus type="submit" variant="primary" icon={Download} isBusy={isPending}>
          {common.download}
        </Button>
      }
    >
      <p className="muted">{text.exportHint(defectCount)}</p>
      {error && <Notice tone="danger">{error.message}</Notice>}
      <div className="columns">
        <Field label={text.format}>
          <Select
            value={format}
            options={Object.entries({ xlsx: "Excel (XLSX)", csv: "CSV" })}
            onChange={(value) => setFormat(value as Format)}
          />
        </Field>
        <Field label={text.language}>
          <Select
            value={language}
            options={Object.entries({ en: "English", zh: "中文" })}
            onChange={(value) => setLanguage(value as Language)}
          />
        </Field>
      </div>
    </Dialog>
  );
}

export function ExportButton(props: ExportProps) {
  const text = useMessages(messages);
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button
        variant="primary"
        icon={Download}
        disabled={props.defectCount === 0}
        onClick={() => setOpen(true)}
      >
        {text.exportOrders}
      </Button>
      {isOpen && <ExportDialog {...props} onClose={() => setOpen(false)} />}
    </>
  );
}
