"""Run one command once per fault, in a private mount namespace. The last attempt completes.

The command reads `source` and writes `disk/out`. Each attempt's exit status and stderr are printed
as JSON.
"""

import json
import os
import shutil
import subprocess
import sys

# Injects the fault at the third call of the named function.
_FAULT_INJECTION_SCRIPT = """
import itertools, os, pkgutil, signal, subprocess, sys
from linepatrol.cli.main import main

fault, (owner, name) = sys.argv.pop(1), sys.argv.pop(1).rsplit(":", 1)
owner, calls = pkgutil.resolve_name(owner), itertools.count(1)
function = getattr(owner, name)
signal.signal(signal.SIGINT, signal.default_int_handler)
if sys.argv[1] == "train":
    from linepatrol.cli import tables
    from linepatrol.exporting.onnx_export import TrainedModel
    from linepatrol.training import trainer, training_run
    trainer._CHECKPOINT_INTERVAL_SECONDS, tables.print_model_card = 0, print
    training_run.export_model = lambda *_: TrainedModel(None, None)

def call_with_fault(*arguments, **options):
    if next(calls) == 3:
        subprocess.run(fault.replace("PID", str(os.getpid())), shell=True)
    return function(*arguments, **options)

setattr(owner, name, call_with_fault)
main()
"""
FAULTS = {  # The shell commands that inject the fault and repair it.
    "killed": ("kill -9 PID", ""),
    "interrupted": ("kill -INT PID", ""),
    "disk-full": ("cat /dev/zero > disk/filler 2> /dev/null", "rm disk/filler"),
    "source-missing": ("mv source gone", "mv gone source; mount --bind -o ro source source"),
    "read-only": ("", ""),
}


def main(working_directory, fault_names, function_path, *arguments):
    os.chdir(working_directory)
    subprocess.run("mkdir disk; mount -t tmpfs -o size=100m disk disk", shell=True, check=True)
    attempts = {}
    for name in fault_names.split():
        fault, repair = FAULTS[name]
        command = [
            sys.executable,
            "-c",
            _FAULT_INJECTION_SCRIPT,
            fault,
            function_path,
            *arguments,
            "--out",
            "disk/out",
        ]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        attempts[name] = result.returncode, result.stderr
        subprocess.run(repair, shell=True, check=True)
    shutil.copytree("disk/out", "out")
    print(json.dumps(attempts))


if __name__ == "__main__":
    main(*sys.argv[1:])
