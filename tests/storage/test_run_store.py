"""Transactions and the run lock."""

import subprocess
import sys

import pytest

from linepatrol import RefusedError
from linepatrol.storage.camera_records import Message
from linepatrol.storage.run_store import lock_run, open_run

HOLD_LOCK = """
import pathlib, sys
from linepatrol.storage.camera_records import Message
from linepatrol.storage.run_store import lock_run
with lock_run(pathlib.Path(sys.argv[1])):
    print(flush=True)
    sys.stdin.read()
"""


def test_lock_is_exclusive_until_its_holder_is_killed(tmp_path):
    command = [sys.executable, "-c", HOLD_LOCK, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(RefusedError, match="is locked"), lock_run(tmp_path, wait=False):
            pass
        holder.kill()
    # The lock also excludes other callers in the same process, such as the server's threads.
    with lock_run(tmp_path, wait=False):
        with pytest.raises(RefusedError, match="is locked"), lock_run(tmp_path, wait=False):
            pass
        with lock_run(tmp_path, wait=False, lock_name="watch"):
            pass


def test_unwritable_lock_file_is_refused(tmp_path):
    (tmp_path / ".report-lock").mkdir()
    with pytest.raises(RefusedError, match="Cannot lock run"), lock_run(tmp_path):
        pass


def test_exception_rolls_back_the_transaction(tmp_path):
    with open_run(tmp_path, create=True) as store:
        with pytest.raises(ZeroDivisionError), store.begin_write():
            store.messages.enqueue_message(Message("log", "{}")) or 1 / 0
        assert store.messages.list_log_messages() == []
