import { ImageOff } from "lucide-react";
import { useState } from "react";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import styles from "./Thumbnail.module.css";

/** A lazily loaded image that fills its parent without cropping. */
export function Thumbnail({ url, alt = "" }: { url: string; alt?: string }) {
  const common = useMessages(commonMessages);
  const [failedUrl, setFailedUrl] = useState<string>();
  return (
    <span className={styles.thumbnail}>
      {failedUrl === url ? (
        <ImageOff aria-label={common.imageMissing} />
      ) : (
        <img
          key={url}
          src={url}
          alt={alt}
          loading="lazy"
          draggable={false}
          onError={() => setFailedUrl(url)}
        />
      )}
    </span>
  );
}
