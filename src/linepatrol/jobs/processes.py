"""Starting and killing worker processes, and the locks that show whether a process is alive."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

from filelock import BaseFileLock, Timeout

SUPERVISOR_LOCK_NAME = "supervisor"

_NICENESS = 19


def start_module(
    module: str, *arguments: str, has_low_priority: bool = False
) -> subprocess.Popen[bytes]:
    """Run `module` in its own process group, so that Ctrl-C reaches only the server."""
    command = [sys.executable, "-P", "-m", module, *arguments]
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP
        flags |= subprocess.BELOW_NORMAL_PRIORITY_CLASS if has_low_priority else 0
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, creationflags=flags)
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0)
    if has_low_priority:
        with suppress(OSError):  # The server may already have a lower priority.
            os.setpriority(os.PRIO_PGRP, process.pid, _NICENESS)
    return process


def start_worker(*arguments: str) -> subprocess.Popen[bytes]:
    return start_module("linepatrol.jobs.worker", *arguments, has_low_priority=True)


def kill_worker(process_id: int) -> None:
    """Kill a worker with the processes that it started. Jobs write atomically, so this is safe."""
    with suppress(OSError):  # It has already exited.
        if sys.platform == "win32":
            os.kill(process_id, signal.SIGTERM)
        else:
            os.killpg(process_id, signal.SIGKILL)


def try_acquire_lock(lock: BaseFileLock, timeout_seconds: float = 0) -> bool:
    try:
        lock.acquire(timeout_seconds)
    except Timeout:
        return False
    return True
