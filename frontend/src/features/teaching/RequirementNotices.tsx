import { useSuspenseQuery } from "@tanstack/react-query";
import { useMessages } from "@/i18n";
import { Notice } from "@/ui/Notice";
import { messages } from "./messages";
import { requirementsQuery } from "./queries";
import styles from "./teaching.module.css";

export function useRequirements() {
  const { data } = useSuspenseQuery(requirementsQuery);
  return { ...data, areMet: data.missing_packages.length === 0 && data.encoder !== "missing" };
}

export function RequirementNotices() {
  const text = useMessages(messages);
  const { missing_packages, install_command, encoder, encoder_repository } = useRequirements();
  return (
    <>
      {missing_packages.length > 0 && (
        <Notice tone="warning">
          {text.extraMissing(missing_packages.join(", "))}
          <code className={styles.command}>{install_command}</code>
        </Notice>
      )}
      {encoder === "missing" && <Notice tone="warning">{text.encoderMissing}</Notice>}
      {encoder === "downloadable" && <Notice>{text.encoderDownload(encoder_repository)}</Notice>}
    </>
  );
}
