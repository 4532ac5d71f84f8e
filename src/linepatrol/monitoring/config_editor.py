"""`ConfigEditor`: edits of cameras.toml that keep its comments and never reveal a password."""

import os
import re
import shutil
import tomllib
from collections.abc import Callable, Mapping, MutableMapping
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from pydantic import ValidationError
from tomlkit import TOMLDocument
from tomlkit.items import InlineTable, Table

from linepatrol.monitoring.config import MonitoringConfig, is_url, parse_host
from linepatrol.monitoring.config_validation import build_watch_plan, list_watched_labels
from linepatrol.storage.run_store import lock_run
from linepatrol.structures.class_metadata import ClassMetadata
from linepatrol.utils.coded_errors import CodedError
from linepatrol.utils.config import MAX_CONFIG_SIZE_MB, format_validation_error
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import read_stat_signature, write_atomically
from linepatrol.utils.text import read_text

type Settings = Mapping[str, Any]  # A value of None removes its key.
type _Table = MutableMapping[str, Any]

_RECEIVER_KEYS = ("webhook", "proxy", "mqtt")
_REDACTION_MARK = "…"
_REMOVED_TABLE_NAME = "linepatrol-removed-table"


class RedactedConfig(NamedTuple):
    """The keys that the file sets. URLs are reduced to their scheme and host."""

    version: str
    settings: dict[str, Any]  # The top-level keys, except the next two.
    defaults: dict[str, Any]
    cameras: dict[str, dict[str, Any]]


class ConfigEditor:
    """Each edit takes the `version` that the caller has read, and returns the new content.

    An edit is refused unless `watch` can run the result with a model that has `classes`. With
    `may_be_empty`, it may leave no camera. Passing back a redacted URL keeps the stored one.
    """

    def __init__(
        self,
        path: Path,
        run_directory: Path,
        classes: Mapping[str, ClassMetadata],
        *,
        may_be_empty: bool = False,
    ) -> None:
        self._may_be_empty = may_be_empty
        self._path = path
        self._run_directory = run_directory
        self._classes = classes

    def read_config(self) -> RedactedConfig:
        version = read_stat_signature(self._path)
        content = MonitoringConfig.from_toml(self._path).model_dump(mode="json", exclude_unset=True)
        defaults, cameras = content.pop("defaults", {}), content.pop("cameras", {})
        return RedactedConfig(
            version,
            _redact_table(content),
            _redact_table(defaults),
            {name: _redact_table(settings) for name, settings in cameras.items()},
        )

    def update_camera(self, version: str, name: str, changes: Settings) -> RedactedConfig:
        """A discovered camera gets a table if it has none."""
        if not name.strip() or not name.isprintable():
            raise RefusedError(f"Camera name {name!r} is empty or not printable. Pass another.")

        def update_table(document: TOMLDocument) -> TOMLDocument:
            document = _ensure_camera_table(document, name)
            _update_table(_get_cameras(document)[name], changes)
            return document

        return self._edit_document(version, update_table)

    def remove_camera(self, version: str, name: str) -> RedactedConfig:
        def remove_table(document: TOMLDocument) -> TOMLDocument:
            if name not in _get_cameras(document):
                raise RefusedError(f"File '{self._path}' has no camera '{name}'. Check the name.")
            _mark_as_removed(_get_cameras(document), name)
            return tomlkit.parse(
                re.sub(rf"\[{_REMOVED_TABLE_NAME}\].*\n?", "", document.as_string())
            )

        return self._edit_document(version, remove_table)

    def update_defaults(self, version: str, changes: Settings) -> RedactedConfig:
        def update_table(document: TOMLDocument) -> TOMLDocument:
            _update_table(document.setdefault("defaults", tomlkit.table()), changes)
            return document

        return self._edit_document(version, update_table)

    def update_settings(self, version: str, changes: Settings) -> RedactedConfig:
        """Change top-level keys, such as `webhook` and `quota_mb`."""
        if not changes.keys().isdisjoint(("defaults", "cameras")):
            raise RefusedError("Settings include 'defaults' or 'cameras'. Edit those separately.")

        def update_document(document: TOMLDocument) -> TOMLDocument:
            _update_table(document, changes)
            return document

        return self._edit_document(version, update_document)

    def _edit_document(
        self, version: str, edit: Callable[[TOMLDocument], TOMLDocument]
    ) -> RedactedConfig:
        with lock_run(self._run_directory, lock_name="config"):
            if read_stat_signature(self._path) != version:
                raise CodedError(
                    "version_conflict",
                    f"File '{self._path}' has changed since it was read. "
                    "Reload the settings and repeat the change.",
                )
            previous = MonitoringConfig.from_toml(self._path)
            text = read_text(self._path, MAX_CONFIG_SIZE_MB)
            new_text = edit(tomlkit.parse(text.replace("\r\n", "\n"))).as_string()
            self._validate_text(new_text, previous)
            target_path = Path(os.path.realpath(self._path))  # A symbolic link stays one.
            with write_atomically(target_path) as temporary_path:
                temporary_path.touch()
                shutil.copymode(target_path, temporary_path)  # The file holds passwords.
                newline = "\r\n" if "\r\n" in text else "\n"
                temporary_path.write_text(new_text, encoding="utf-8", newline=newline)
            return self.read_config()

    def _validate_text(self, text: str, previous: MonitoringConfig) -> None:
        if len(text.encode(errors="replace")) > MAX_CONFIG_SIZE_MB * 1e6:
            raise RefusedError(f"Settings exceed {MAX_CONFIG_SIZE_MB} MB. Remove some.")
        try:
            unresolved = MonitoringConfig.model_validate(tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            raise RefusedError(
                f"The change would make '{self._path}' invalid TOML: {error}. Edit it by hand."
            ) from None
        except ValidationError as error:
            cause = format_validation_error(error)
            fix = "" if ". " in cause else " Correct it."
            raise RefusedError(f"Invalid setting: {cause}.{fix}") from None
        if unresolved.cameras or not self._may_be_empty:
            unresolved.require_sources(self._path)
        config = unresolved.resolve_paths(self._path)
        list_watched_labels(config, self._classes)
        build_watch_plan(config, previous.resolve_paths(self._path))


def _get_cameras(document: TOMLDocument) -> _Table:
    cameras: _Table = document.get("cameras", {})
    return cameras


def _ensure_camera_table(document: TOMLDocument, name: str) -> TOMLDocument:
    if name in (cameras := _get_cameras(document)):
        return document
    if isinstance(cameras, InlineTable):
        cameras[name] = {}
        return document
    # Appending text is valid after dotted keys too, where tomlkit misplaces a new table.
    return tomlkit.parse(f"{document.as_string()}\n[cameras.{tomlkit.key(name).as_string()}]\n")


def _mark_as_removed(parent: _Table, key: str) -> None:
    """Delete a value, or else empty a table and rename its header, which the caller deletes.

    Deleting a table would also delete the comments above the next one, which belong to it.
    """
    if not isinstance(table := parent[key], Table) or table.is_super_table():
        del parent[key]
        return
    for child_key in [*table]:
        _mark_as_removed(table, child_key)
    table.display_name = _REMOVED_TABLE_NAME


def _update_table(table: _Table, changes: Settings) -> None:
    for key, value in changes.items():
        if value is None:
            table.pop(key, None)
        elif isinstance(value, Mapping) and isinstance(subtable := table.get(key), Table):
            _update_table(subtable, dict.fromkeys(subtable) | dict(value))  # Keeps its comments.
        elif isinstance(value, str) and value.endswith(_REDACTION_MARK):
            if value != _redact_value(key, table.get(key)):
                raise RefusedError(f"Setting '{key}' is a shortened URL. Enter the whole URL.")
        else:
            try:
                # An array's item is written inline, even if it is a table.
                table[key] = tomlkit.item([[value]])[0][0]
            except TypeError, ValueError:
                raise RefusedError(f"Setting '{key}' has no TOML value. Correct it.") from None


def _redact_table(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: _redact_value(key, value) for key, value in table.items()}


def _redact_value(key: str, value: Any) -> Any:
    """Cameras and receivers also take secrets in the path and the query, so those go too."""
    if not isinstance(value, str) or not (
        key in _RECEIVER_KEYS or (key == "source" and is_url(value))
    ):
        return value
    scheme, separator, address = value.partition("://")
    authority = address.rpartition("@")[0]
    # After an "@" in the path or query comes part of a secret, not the host.
    if not (separator and scheme.isalpha()) or any(c in authority for c in "/?#"):
        return _REDACTION_MARK
    return f"{scheme}://{parse_host(value) or ''}/{_REDACTION_MARK}"
