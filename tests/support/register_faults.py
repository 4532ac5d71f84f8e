"""Interrupt `add` and `import` on a small disk, in a private mount namespace.

Prints, as JSON, each attempt's exit status and whether the register's content changed.
"""

import itertools
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import linepatrol
from linepatrol.register.defect_writer import DefectWriter


def fill_disk():
    subprocess.run("cat /dev/zero > disk/filler 2> /dev/null", shell=True, check=False)


FAULTS = {
    "killed": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "disk-full": fill_disk,
    "none": lambda: None,
}


def run_with_fault(operation, fault):
    """Inject `fault` after the first defect is written, and return the exit status."""
    if process_id := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(process_id, 0)[1])
    save_defect, calls = DefectWriter.save_defect, itertools.count()

    def save_with_fault(writer, defect):
        save_defect(writer, defect)
        if next(calls) == 0:
            fault()

    DefectWriter.save_defect = save_with_fault
    try:
        operation()
    except linepatrol.RefusedError as error:
        os._exit(2 if "disk is full" in str(error) else 1)
    os._exit(0)


def dump_register():
    with closing(sqlite3.connect("disk/workspace/register.sqlite")) as connection:
        return [*connection.iterdump()]


def main(working_directory, run_directory):
    os.chdir(working_directory)
    subprocess.run("mkdir disk; mount -t tmpfs -o size=4m disk disk", shell=True, check=True)
    register = linepatrol.Register(shutil.copytree("workspace", "disk/workspace"))
    attempts = {}
    for name, operation in (
        ("import", partial(register.import_work_orders, "orders.csv")),
        ("add", partial(register.add_runs, run_directory)),
    ):
        for fault_name, fault in FAULTS.items():
            before = dump_register()
            status = run_with_fault(operation, fault)
            Path("disk/filler").unlink(missing_ok=True)
            attempts[f"{name} {fault_name}"] = status, dump_register() != before
    print(json.dumps(attempts))


if __name__ == "__main__":
    main(*sys.argv[1:])
