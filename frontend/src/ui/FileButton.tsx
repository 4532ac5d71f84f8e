import { Upload } from "lucide-react";
import { type ComponentProps, useRef } from "react";
import { Button } from "./Button";

interface FileButtonProps extends ComponentProps<typeof Button> {
  selects?: "file" | "files" | "directory";
  accept?: string;
  onFiles: (files: [File, ...File[]]) => void;
}

/** A button that opens the browser's file chooser. */
export function FileButton({ selects = "file", accept, onFiles, ...props }: FileButtonProps) {
  const ref = useRef<HTMLInputElement>(null);
  return (
    <>
      <Button icon={Upload} {...props} onClick={() => ref.current?.click()} />
      <input
        ref={ref}
        hidden
        type="file"
        accept={accept}
        multiple={selects !== "file"}
        {...(selects === "directory" && { webkitdirectory: "" })}
        onChange={({ target }) => {
          const [first, ...others] = target.files ?? [];
          if (first) onFiles([first, ...others]);
          target.value = ""; // Lets the same file be chosen again.
        }}
      />
    </>
  );
}
