"""The run's list of input files: which are unchanged, moved, or from a previous SD card.

SD cards are copied to the same directory one after another, and they reuse file names. The files of
a previous card stay in the run, unlike deleted and edited files.
"""

import logging
import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path, PurePath

from linepatrol.storage.records import FileLocation, FileRecord
from linepatrol.storage.run_store import RunStore
from linepatrol.utils.filesystem import read_stat_signature

_INTERRUPTED_ERROR = "The inspection stopped before this file. Run the same command again."

# An unreadable file of a previous SD card is stored under this directory and a photo's digest.
_PREVIOUS_SD_CARD_PREFIX = "earlier card"

type _GroupKey = tuple[str, Path | None]

log = logging.getLogger(__name__)


class FileRegistry:
    """Updates the run's file records before and after the files of one flight are processed."""

    def __init__(self, store: RunStore, files_by_source: Mapping[Path, Sequence[Path]]) -> None:
        self._store = store
        self.sources = {make_absolute(source) for source in files_by_source}
        self.files = _build_file_locations(store, files_by_source)  # By absolute path.
        self._previous_records: list[FileRecord] = []  # Those within the sources.
        self._retained: dict[Path, FileRecord] = {}

    def register_files(self) -> dict[Path, str]:
        """List every file as pending, so that an interrupted run shows which files it lacks.

        Return the photo digests of the unchanged files, which are not pending. Every photo that
        may be from a previous SD card is retained for now, so that an interruption loses none.
        """
        previous = {record.location: record for record in self._store.files.list_files()}
        signatures = {path: read_stat_signature(path) for path in self.files}
        digests = {
            path: record.digest
            for path, record in previous.items()
            if record.digest and not record.error and record.stat_signature == signatures.get(path)
        }
        self._previous_records = [
            previous.pop(path) for path in list(previous) if self.sources & {path, *path.parents}
        ]
        self._retained = self._select_previous_sd_card_files(dict.fromkeys(self.files) | digests)
        self._store.images.set_from_previous_sd_card(_get_digests(self._retained), True)
        records = previous | {r.location: r for r in self._retained.values() if r.error}
        for path, file in self.files.items():
            status = None if path in digests else _INTERRUPTED_ERROR
            records[path] = FileRecord(
                path, file.display_path, signatures[path], digests.get(path), status
            )
        self._store.files.replace_files(records.values())
        return digests

    def remove_stale_records(self) -> None:
        """Release the photos that were retained in error, and remove the records of moved files."""
        records = self._store.files.list_files()
        current = [record for record in records if record.location in self.files]
        retained = self._select_previous_sd_card_files(
            {r.location: None if r.error else r.digest for r in current}
        )
        released_digests = _get_digests(self._retained) - _get_digests(retained)
        self._store.images.set_from_previous_sd_card(released_digests, False)
        released_paths = {r.location for path, r in self._retained.items() if path not in retained}
        digests = {record.digest for record in current}
        names_and_sizes = {(record.location.name, record.size) for record in current}

        def is_stale(record: FileRecord) -> bool:
            path = record.location
            if path.parts[0] == _PREVIOUS_SD_CARD_PREFIX:
                return path.parts[1] in digests or path in released_paths
            if record.digest:
                return record.digest in digests
            return (path.name, record.size) in names_and_sizes and not path.exists()

        others = [r for r in records if r.location not in self.files and not is_stale(r)]
        self._store.files.replace_files(others + current)
        self._store.config.increment_revision()
        if others:
            log.info("The run also keeps %d files from other directories.", len(others))

    def _select_previous_sd_card_files(
        self, digests: Mapping[Path, str | None]
    ) -> dict[Path, FileRecord]:
        """Return the previous records that belong to a previous SD card, by their former path.

        These are the files that another photo or video has overwritten, and all files of a source
        or directory that holds none of its earlier photos. `digests` has the photo digest of each
        file that is now in the sources, or None where that is unknown.
        """
        groups, current_digests, selected = defaultdict(list), defaultdict(set), {}
        for path, digest in digests.items():
            for key in _list_file_groups(path, self.sources):
                current_digests[key].add(digest)
        for record in self._previous_records:
            for key in _list_file_groups(record.location, self.sources):
                groups[key].append(record)
            if not record.error and _is_overwritten(self._store, record, digests):
                selected[record.location] = record
        for key, group in groups.items():
            sd_card_digests = {
                record.digest for record in group if record.digest and not record.error
            }
            is_deleted_directory = key[0] == "directory" and key not in current_digests
            if (
                sd_card_digests
                and not is_deleted_directory
                and sd_card_digests.isdisjoint(current_digests[key])
            ):
                selected |= {r.location: _archive_record(r, min(sd_card_digests)) for r in group}
        return selected


def make_absolute(path: Path) -> Path:
    """Do not resolve symbolic links, because a link's own name may be that of its tower."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _get_digests(records: Mapping[Path, FileRecord]) -> set[str]:
    return {record.digest for record in records.values() if record.digest}


def _build_file_locations(
    store: RunStore, files_by_source: Mapping[Path, Sequence[Path]]
) -> dict[Path, FileLocation]:
    run_directory = make_absolute(store.directory)
    photos = store.images.list_photos(current_only=False)
    stored_directories = {photo.file.location: photo.file.relative_directory for photo in photos}
    files = {}
    for source, paths in files_by_source.items():
        root = make_absolute(source if source.is_dir() else source.parent)
        for display_path in paths:
            path = make_absolute(display_path)
            is_same_drive = Path(path.anchor) == Path(run_directory.anchor)
            from_run = PurePath(os.path.relpath(path, run_directory)) if is_same_drive else path
            directory = PurePath(root.name, *path.parts[len(root.parts) : -1])
            # If only a tower's directory is passed again, its stored parent still names the line.
            stored_directory = stored_directories.get(path, directory)
            directory = max(directory, stored_directory, key=lambda d: len(d.parts))
            files[path] = FileLocation(display_path, path, from_run, directory)
    return files


def _list_file_groups(path: Path, sources: Collection[Path]) -> list[_GroupKey]:
    """Return the groups of files that contain `path`, and that may each be one SD card."""
    keys: list[_GroupKey] = [("source", parent) for parent in path.parents if parent in sources]
    if path in sources:  # Files that are passed by name, as by a shell's wildcard, are one group.
        keys.append(("named", None))
    return [*keys, ("directory", path.parent)]


def _is_overwritten(
    store: RunStore, record: FileRecord, digests: Mapping[Path, str | None]
) -> bool:
    """Return whether the record's path holds anything but its photo or an edited version of it.

    An image editor keeps or strips the capture time, whereas a camera writes another one.
    """
    digest = digests.get(record.location, record.digest)
    if not (digest and record.digest) or digest == record.digest:
        return digest != record.digest
    old, new = store.images.find_photo(record.digest, None), store.images.find_photo(digest, None)
    old_time = old and old.capture_metadata.time
    return not (old_time and new and new.capture_metadata.time in (old_time, None))


def _archive_record(record: FileRecord, card_digest: str) -> FileRecord:
    """Move an unreadable file's record aside, so that it stays listed until its card is back."""
    if not record.error:
        return record
    path = Path(_PREVIOUS_SD_CARD_PREFIX, card_digest, *record.location.parts[1:])
    return record._replace(
        location=path, digest=None, error=f"On an earlier SD card: {record.error}"
    )
