import { useQuery } from "@tanstack/react-query";
import { ChevronRight, FileText, Folder, FolderOpen, HardDrive } from "lucide-react";
import { Fragment, useRef, useState } from "react";
import { api, type Schemas, unwrap } from "@/api/client";
import { defineMessages, useMessages } from "@/i18n";
import { formatCount } from "@/i18n/format";
import { Button } from "./Button";
import { Dialog } from "./Dialog";
import styles from "./DirectoryPicker.module.css";
import { EmptyState, ErrorState, LoadingState } from "./EmptyState";
import { VirtualGrid } from "./VirtualGrid";

export type ServerPath = Schemas["PathView"];

const messages = defineMessages({
  en: {
    titles: { directory: "Choose a directory", towerList: "Choose a tower list" },
    roots: "Locations",
    choose: "Choose this directory",
    empty: { directory: "No subdirectories", towerList: "No tower lists here" },
    mediaCount: (count: number) =>
      `Photos and videos here: ${formatCount(count)}. Subdirectories are included too.`,
  },
  zh: {
    titles: { directory: "选择目录", towerList: "选择杆塔台账" },
    roots: "位置",
    choose: "选择此目录",
    empty: { directory: "没有子目录", towerList: "此处没有杆塔台账" },
    mediaCount: (count) => `此目录有 ${formatCount(count)} 个照片或视频，子目录也会一并导入。`,
  },
});

interface DirectoryPickerProps {
  selects: "directory" | "towerList";
  onSelect: (path: ServerPath) => void;
  onClose: () => void;
}

/** A dialog that browses the directories that the server may read. */
export function DirectoryPicker({ selects, onSelect, onClose }: DirectoryPickerProps) {
  const text = useMessages(messages);
  const [path, setPath] = useState<string>();
  const listRef = useRef<HTMLDivElement>(null);
  const {
    data: listing,
    error,
    refetch,
  } = useQuery({
    queryKey: ["directories", path],
    queryFn: () => unwrap(api.GET("/api/directories", { params: { query: { path } } })),
    gcTime: 0,
  });
  const directory = listing?.ancestors.at(-1);
  const entries = [
    ...(listing?.directories ?? []).map((entry) => ({ entry, isFile: false })),
    ...(selects === "towerList" ? (listing?.tower_lists ?? []) : []).map((entry) => ({
      entry,
      isFile: true,
    })),
  ];

  function openDirectory(nextPath?: string): void {
    setPath(nextPath);
    listRef.current?.focus(); // The focused entry is about to be removed.
  }

  function selectPath(selected: ServerPath): void {
    onSelect(selected);
    onClose();
  }

  function renderEntries() {
    if (error) return <ErrorState error={error} onRetry={refetch} />;
    if (!listing) return <LoadingState />;
    if (entries.length === 0) return <EmptyState icon={FolderOpen} title={text.empty[selects]} />;
    return (
      <VirtualGrid
        label={text.titles[selects]}
        items={entries}
        rowHeight={38}
        getItemKey={({ entry }) => entry.path}
        renderItem={({ entry, isFile }) => (
          <button
            type="button"
            className={`row ${styles.entry}`}
            onClick={() => (isFile ? selectPath(entry) : openDirectory(entry.path))}
          >
            {isFile ? <FileText /> : <Folder />}
            <span className="truncate">{entry.name}</span>
          </button>
        )}
      />
    );
  }

  return (
    <Dialog
      isWide
      title={text.titles[selects]}
      onClose={onClose}
      onSubmit={() => directory && selectPath(directory)}
      actions={
        selects === "directory" && (
          <Button type="submit" variant="primary" disabled={!directory}>
            {text.choose}
          </Button>
        )
      }
    >
      <div className={`row wrap ${styles.breadcrumbs}`}>
        <Button variant="ghost" icon={HardDrive} onClick={() => openDirectory()}>
          {text.roots}
        </Button>
        {listing?.ancestors.map((ancestor) => (
          <Fragment key={ancestor.path}>
            <ChevronRight className="muted" />
            <Button variant="ghost" onClick={() => openDirectory(ancestor.path)}>
              {ancestor.name}
            </Button>
          </Fragment>
        ))}
      </div>
      <div ref={listRef} tabIndex={-1} data-autofocus className={styles.list}>
        {renderEntries()}
      </div>
      {selects === "directory" && (
        <p className={`muted ${styles.summary}`}>
          {listing && directory && text.mediaCount(listing.media_count)}
        </p>
      )}
    </Dialog>
  );
}
