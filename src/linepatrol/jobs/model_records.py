"""The JSON files that the application keeps in a workspace's `models` directory."""

import json
from pathlib import Path
from typing import ClassVar, Literal, Self

from linepatrol.reviewing.model_comparison import ComparedPhoto
from linepatrol.utils.config import StrictModel
from linepatrol.utils.errors import FileError
from linepatrol.utils.filesystem import write_bytes_atomically


def read_json_record[RecordT: StrictModel](
    record_type: type[RecordT], path: Path
) -> RecordT | None:
    """Return None if there is no such file."""
    try:
        return record_type.model_validate(json.loads(path.read_bytes()))
    except FileNotFoundError, NotADirectoryError:
        return None
    except ValueError as error:
        raise FileError(
            path, "The file is damaged or from a later release. Delete it, or upgrade linepatrol."
        ) from error


class _Record(StrictModel):
    file_name: ClassVar[str]

    format: Literal[1] = 1

    @classmethod
    def read_record(cls, directory: Path) -> Self | None:
        return read_json_record(cls, directory / cls.file_name)

    def write_record(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        write_bytes_atomically(directory / self.file_name, json.dumps(self.model_dump()).encode())


class ActiveModel(_Record):
    """The default for new flights, and the one before it. Both are model IDs."""

    file_name = "active.json"

    model: str
    previous: str | None = None


class TeachingRound(_Record):
    """What the application adds to a `TeachingResult`."""

    file_name = "round.json"

    start_model: str  # A model ID.
    proposal_run_ids: list[str | None]  # One for each proposal.


class Comparison(_Record):
    file_name = "comparison.json"

    old_model: str  # A model ID.
    run_id: str
    photos: list[ComparedPhoto]
