import { ImageOff } from "lucide-react";
import type { ReactNode } from "react";
import { useMessages } from "@/i18n";
import { Thumbnail } from "@/ui/Thumbnail";
import { messages } from "./messages";
import styles from "./register.module.css";

export function buildRegisterCloseUpUrl(closeUpId: number): string {
  return `/api/register/close-ups/${closeUpId}`;
}

interface CloseUpProps {
  closeUpId: number | null | undefined;
  /** Why there is no image. */
  placeholder?: string;
  /** The caption. */
  children?: ReactNode;
}

export function CloseUp({ closeUpId, placeholder, children }: CloseUpProps) {
  const text = useMessages(messages);
  return (
    <figure className={styles.closeUp}>
      <div>
        {closeUpId ? (
          <Thumbnail url={buildRegisterCloseUpUrl(closeUpId)} />
        ) : (
          <p className="row muted">
            <ImageOff />
            {placeholder ?? text.noCloseUp}
          </p>
        )}
      </div>
      <figcaption className="row wrap">{children}</figcaption>
    </figure>
  );
}
