import { Folder, FolderOpen, FolderUp, Images } from "lucide-react";
import { useState } from "react";
import { useMessages } from "@/i18n";
import { formatBytes } from "@/i18n/format";
import { Button } from "@/ui/Button";
import { DirectoryPicker, type ServerPath } from "@/ui/DirectoryPicker";
import { FieldGroup } from "@/ui/Field";
import { FileButton } from "@/ui/FileButton";
import { messages } from "./messages";
import { SelectedItem } from "./SelectedItem";

export interface Sources {
  directories: ServerPath[];
  files: File[];
}

export function SourcesField({
  value,
  onChange,
}: {
  value: Sources;
  onChange: (value: Sources) => void;
}) {
  const text = useMessages(messages);
  const [isBrowsing, setBrowsing] = useState(false);
  const { directories, files } = value;
  const byteCount = files.reduce((sum, { size }) => sum + size, 0);
  const omitDirectory = ({ path }: ServerPath) =>
    directories.filter((other) => other.path !== path);
  const addFiles = (added: File[]) =>
    onChange({
      directories,
      files: [...files, ...added.filter(({ name }) => !name.startsWith("."))],
    });
  return (
    <FieldGroup label={text.sources} hint={text.sourcesHint}>
      {directories.map((directory) => (
        <SelectedItem
          key={directory.path}
          icon={Folder}
          name={directory.name}
          onRemove={() => onChange({ files, directories: omitDirectory(directory) })}
        />
      ))}
      {files.length > 0 && (
        <SelectedItem
          icon={Images}
          name={`${text.fileCount(files.length)} · ${formatBytes(byteCount)}`}
          onRemove={() => onChange({ directories, files: [] })}
        />
      )}
      <div className="row wrap">
        <Button data-autofocus icon={FolderOpen} onClick={() => setBrowsing(true)}>
          {text.chooseDirectory}
        </Button>
        <FileButton icon={FolderUp} selects="directory" onFiles={addFiles}>
          {text.uploadDirectory}
        </FileButton>
        <FileButton selects="files" onFiles={addFiles}>
          {text.uploadFiles}
        </FileButton>
      </div>
      {isBrowsing && (
        <DirectoryPicker
          selects="directory"
          onSelect={(directory) =>
            onChange({ files, directories: [...omitDirectory(directory), directory] })
          }
          onClose={() => setBrowsing(false)}
        />
      )}
    </FieldGroup>
  );
}
