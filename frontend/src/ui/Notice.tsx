import { CircleAlert, Info } from "lucide-react";
import type { ReactNode } from "react";
import styles from "./Notice.module.css";
import type { Tone } from "./tone";

/** An inline message. Use it for errors in a dialog, whose backdrop would cover a toast. */
export function Notice({ tone = "accent", children }: { tone?: Tone; children: ReactNode }) {
  const isProblem = tone === "danger" || tone === "warning";
  return (
    <div className={styles.notice} data-tone={tone} role={isProblem ? "alert" : "status"}>
      {isProblem ? <CircleAlert /> : <Info />}
      <div className="grow">{children}</div>
    </div>
  );
}
