"""The heartbeat file, by which other processes know that `watch` is running.

Its mtime is the latest heartbeat, which takes no disk space. It is empty after a clean stop.
"""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

HEARTBEAT_INTERVAL_SECONDS = 0.5

_FILE_NAME = ".heartbeat"
_TIMEOUT_SECONDS = 10


class Heartbeat(NamedTuple):
    is_running: bool
    timestamp: float | None  # None if `watch` has never run.


def write_heartbeat(run_directory: Path, is_running: bool = True) -> None:
    # Extending a file by truncation allocates no block, so this also works on a full disk.
    with suppress(OSError), (run_directory / _FILE_NAME).open("ab") as file:
        file.truncate(int(is_running))
        os.utime(file.name)


def read_heartbeat(run_directory: Path) -> Heartbeat:
    try:
        status = (run_directory / _FILE_NAME).stat()
    except FileNotFoundError:
        return Heartbeat(False, None)
    is_recent = abs(time.time() - status.st_mtime) < _TIMEOUT_SECONDS
    return Heartbeat(is_recent and status.st_size > 0, status.st_mtime)
