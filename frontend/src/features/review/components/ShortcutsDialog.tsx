import { useMessages } from "@/i18n";
import { Dialog } from "@/ui/Dialog";
import { messages } from "../messages";
import styles from "./Workbench.module.css";

export function ShortcutsDialog({ onClose }: { onClose: () => void }) {
  const text = useMessages(messages);
  return (
    <Dialog isWide title={text.shortcuts} onClose={onClose}>
      <dl className={styles.shortcuts}>
        {Object.entries(text.keys).map(([keys, description]) => (
          <div key={keys}>
            <dt className="row">
              {keys.split("  ").map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </dt>
            <dd>{description}</dd>
          </div>
        ))}
      </dl>
    </Dialog>
  );
}
