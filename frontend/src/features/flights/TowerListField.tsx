import { useMutation } from "@tanstack/react-query";
import { FileText, FolderOpen } from "lucide-react";
import { useState } from "react";
import type { Schemas } from "@/api/client";
import { INLINE_ERROR } from "@/api/queryClient";
import { createUpload, uploadFile } from "@/api/uploads";
import { useMessages } from "@/i18n";
import { Button } from "@/ui/Button";
import { DirectoryPicker, type ServerPath } from "@/ui/DirectoryPicker";
import { Field, FieldGroup, Select } from "@/ui/Field";
import { FileButton } from "@/ui/FileButton";
import { Notice } from "@/ui/Notice";
import { messages } from "./messages";
import { SelectedItem } from "./SelectedItem";

export interface TowerListChoice extends ServerPath {
  datum?: Schemas["TowerListRequest"]["datum"];
}

interface TowerListFieldProps {
  value: TowerListChoice | undefined;
  onChange: (value: TowerListChoice | undefined) => void;
}

export function TowerListField({ value, onChange }: TowerListFieldProps) {
  const text = useMessages(messages);
  const [isBrowsing, setBrowsing] = useState(false);
  const upload = useMutation({
    mutationFn: async (file: File) => uploadFile((await createUpload()).id, file),
    onSuccess: (path) => onChange(path),
    meta: INLINE_ERROR,
  });
  return (
    <FieldGroup label={text.towerList} hint={value ? undefined : text.towerListHint}>
      {value ? (
        <>
          <SelectedItem icon={FileText} name={value.name} onRemove={() => onChange(undefined)} />
          <Field label={text.datum}>
            <Select
              value={value.datum ?? ""}
              options={Object.entries(text.datums)}
              onChange={(datum) =>
                onChange({ ...value, datum: (datum || undefined) as TowerListChoice["datum"] })
              }
            />
          </Field>
        </>
      ) : (
        <div className="row wrap">
          <Button icon={FolderOpen} onClick={() => setBrowsing(true)}>
            {text.chooseFile}
          </Button>
          <FileButton isBusy={upload.isPending} onFiles={([file]) => upload.mutate(file)}>
            {text.uploadFile}
          </FileButton>
        </div>
      )}
      {upload.error && <Notice tone="danger">{upload.error.message}</Notice>}
      {isBrowsing && (
        <DirectoryPicker
          selects="towerList"
          onSelect={onChange}
          onClose={() => setBrowsing(false)}
        />
      )}
    </FieldGroup>
  );
}
