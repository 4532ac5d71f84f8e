import { useMutation } from "@tanstack/react-query";
import { FolderOpen } from "lucide-react";
import { type ComponentProps, useState } from "react";
import { useApplication } from "@/api/application";
import { INLINE_ERROR } from "@/api/queryClient";
import { createUpload, uploadFile } from "@/api/uploads";
import { useMessages } from "@/i18n";
import { Button } from "@/ui/Button";
import { DirectoryPicker, type ServerPath } from "@/ui/DirectoryPicker";
import { Field, FieldGroup } from "@/ui/Field";
import { FileButton } from "@/ui/FileButton";
import { settingsMessages } from "./messages";
import styles from "./settings.module.css";
import { insertLogin, isRedacted } from "./values";

interface TextFieldProps {
  label: string;
  value?: string | null;
  onChange: (value: string) => void;
}

/** Unlike `decodeURIComponent`, this does not throw for a name that is not UTF-8. */
function decodePath({ path }: ServerPath): string {
  return new URLSearchParams(`path=${path}`).get("path") as string;
}

interface NumberInputProps extends Omit<ComponentProps<"input">, "value" | "onChange"> {
  value?: number | null;
  onChange: (value: number | null) => void;
}

export function NumberInput({ value, onChange, ...props }: NumberInputProps) {
  return (
    <input
      type="number"
      step="any"
      {...props}
      defaultValue={value ?? ""}
      onChange={({ target }) => onChange(target.value === "" ? null : target.valueAsNumber)}
    />
  );
}

interface UrlFieldProps extends TextFieldProps {
  example: string;
  isRequired?: boolean;
}

/** A URL with an optional login. A stored one is known only by its host, and can be replaced. */
export function UrlField({ label, value, example, isRequired, onChange }: UrlFieldProps) {
  const text = useMessages(settingsMessages);
  const [parts, setParts] = useState({ url: "", user: "", password: "" });
  const [isReplacing, setReplacing] = useState(false);
  function bindPart(name: keyof typeof parts): ComponentProps<"input"> {
    return {
      value: parts[name],
      autoComplete: name === "password" ? "new-password" : "off",
      spellCheck: false,
      onChange({ target }) {
        const nextParts = { ...parts, [name]: target.value };
        setParts(nextParts);
        setReplacing(true);
        onChange(insertLogin(nextParts.url, nextParts.user, nextParts.password));
      },
    };
  }
  if (isRedacted(value) && !isReplacing) {
    return (
      <FieldGroup label={label} hint={text.secretHint}>
        <div className="row">
          <input className="grow" aria-label={label} value={value} disabled />
          <Button onClick={() => setReplacing(true)}>{text.replace}</Button>
          {!isRequired && <Button onClick={() => onChange("")}>{text.remove}</Button>}
        </div>
      </FieldGroup>
    );
  }
  return (
    <div className={styles.url}>
      <Field label={label}>
        <input {...bindPart("url")} placeholder={example} required={isRequired} />
      </Field>
      <Field label={text.user}>
        <input {...bindPart("user")} />
      </Field>
      <Field label={text.password}>
        <input {...bindPart("password")} type="password" />
      </Field>
    </div>
  );
}

export function DirectoryField({ label, value, onChange }: TextFieldProps) {
  const text = useMessages(settingsMessages);
  const hasWorkspace = useApplication().mode === "workspace";
  const [isBrowsing, setBrowsing] = useState(false);
  return (
    <FieldGroup label={label} hint={text.directoryHint}>
      <div className="row">
        <input
          className="grow"
          aria-label={label}
          required
          value={value ?? ""}
          onChange={({ target }) => onChange(target.value)}
        />
        {hasWorkspace && (
          <Button icon={FolderOpen} onClick={() => setBrowsing(true)}>
            {text.browse}
          </Button>
        )}
      </div>
      {isBrowsing && (
        <DirectoryPicker
          selects="directory"
          onSelect={(path) => onChange(decodePath(path))}
          onClose={() => setBrowsing(false)}
        />
      )}
    </FieldGroup>
  );
}

export function CertificateField(props: Omit<TextFieldProps, "label"> & { hint: string }) {
  const text = useMessages(settingsMessages);
  const hasWorkspace = useApplication().mode === "workspace";
  const { mutate, error, isPending } = useMutation({
    mutationFn: async (file: File) => uploadFile((await createUpload()).id, file),
    onSuccess: (path) => props.onChange(decodePath(path)),
    meta: INLINE_ERROR,
  });
  return (
    <FieldGroup label={text.certificate} hint={error?.message ?? props.hint}>
      <div className="row">
        <input
          className="grow"
          aria-label={text.certificate}
          value={props.value ?? ""}
          onChange={({ target }) => props.onChange(target.value)}
        />
        {hasWorkspace && (
          <FileButton isBusy={isPending} onFiles={([file]) => mutate(file)}>
            {text.upload}
          </FileButton>
        )}
      </div>
    </FieldGroup>
  );
}
