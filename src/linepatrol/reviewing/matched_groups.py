"""The last result of matching a run's sightings, as groups of finding numbers. It is a cache."""

from pathlib import Path

from pydantic import TypeAdapter

from linepatrol.utils.filesystem import write_bytes_atomically

MATCHED_GROUPS_FILENAME = ".matched-groups.json"

_ADAPTER = TypeAdapter(list[list[str]])


def save_matched_groups(run_directory: Path, groups: list[list[str]]) -> None:
    write_bytes_atomically(run_directory / MATCHED_GROUPS_FILENAME, _ADAPTER.dump_json(groups))


def load_matched_groups(run_directory: Path) -> list[list[str]]:
    try:
        return _ADAPTER.validate_json((run_directory / MATCHED_GROUPS_FILENAME).read_bytes())
    except OSError, ValueError:
        return []
