"""Editing grades.toml without losing its comments or its other rules."""

from collections.abc import Mapping
from pathlib import Path

import tomlkit

from linepatrol.reviewing.grading import RULES_FILENAME, install_grading_rules
from linepatrol.structures.grades import Grade
from linepatrol.utils.filesystem import write_bytes_atomically
from linepatrol.utils.text import decode_text


def save_due_days(directory: Path, due_days: Mapping[Grade, int]) -> None:
    """Replace the table `due_days` in the rules of the workspace `directory`."""
    install_grading_rules(directory, None)
    path = directory / RULES_FILENAME
    document = tomlkit.parse(decode_text(path.read_bytes(), path))
    table = document.setdefault("due_days", tomlkit.table())
    for name in table.keys() - due_days.keys():  # Other spellings of the grades.
        del table[name]
    table.update(due_days)
    write_bytes_atomically(path, tomlkit.dumps(document).encode())
