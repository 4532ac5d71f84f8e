import { useMutation } from "@tanstack/react-query";
import { api, type Schemas, unwrap } from "@/api/client";
import { createUpload, uploadFile } from "@/api/uploads";
import { getReviewer } from "@/app/preferences";
import { useLanguage, useMessages } from "@/i18n";
import { Badge } from "@/ui/Badge";
import { Dialog } from "@/ui/Dialog";
import { FileButton } from "@/ui/FileButton";
import { Notice } from "@/ui/Notice";
import { messages } from "../messages";
import { refreshRegister } from "../queries";
import styles from "../register.module.css";

function ProblemList({ problems }: { problems: Schemas["SkippedRow"][] }) {
  const language = useLanguage();
  const text = useMessages(messages);
  return (
    <ul className={styles.problems} aria-label={text.skippedRows}>
      {problems.map(({ location, defect_id, kind, message }) => (
        <li key={location}>
          <div className="row wrap">
            <Badge tone={kind === "conflict" ? "warning" : "danger"}>
              {text.problemKinds[kind]}
            </Badge>
            <strong className="grow">{defect_id}</strong>
            <span className="muted">{text.formatLocation(location)}</span>
          </div>
          <p>{text.problemHints[kind]}</p>
          <p className="muted">{message[language]}</p>
        </li>
      ))}
    </ul>
  );
}

export function ImportButton() {
  const text = useMessages(messages);
  const { mutate, reset, data, isPending } = useMutation({
    async mutationFn(file: File) {
      const { path } = await uploadFile((await createUpload()).id, file);
      const body = { path, reviewer: getReviewer() };
      return unwrap(api.POST("/api/register/work-orders/import", { body }));
    },
    onSettled: refreshRegister,
  });
  return (
    <>
      <FileButton
        accept=".xlsx,.xlsm,.csv,.tsv"
        isBusy={isPending}
        onFiles={([file]) => mutate(file)}
      >
        {text.importOrders}
      </FileButton>
      {data && (
        <Dialog isWide title={text.importOrders} onClose={reset}>
          <Notice tone={data.problems.length > 0 ? "warning" : "success"}>
            {text.importSummary(
              data.changed_ids.length,
              data.unchanged_count,
              data.problems.length,
            )}
          </Notice>
          {data.problems.length > 0 && <ProblemList problems={data.problems} />}
        </Dialog>
      )}
    </>
  );
}
