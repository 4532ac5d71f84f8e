"""Record the product's outputs on fixed inputs, or compare them with a recording.

python benchmarks/regression.py record DIRECTORY [CASE...] [--models DIRECTORY]
python benchmarks/regression.py compare DIRECTORY [CASE...] [--models DIRECTORY]

CASE is a name or a prefix, such as `watch`. Floating-point results depend on the CPU and the
library versions, so record and compare on the same machine. A difference gives exit status 1.
"""

import argparse
import difflib
import json
import logging
import os
import shutil
import sys
from contextlib import chdir
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from regression_cases import CASES, OUTPUT_DIRECTORY, ROOT
from regression_snapshot import create_snapshot

MAX_DIFF_LINES = 20
MAX_LINE_LENGTH = 200


def run_case(name):
    OUTPUT_DIRECTORY.mkdir()
    CASES[name]()
    snapshot = create_snapshot(OUTPUT_DIRECTORY)
    shutil.rmtree(OUTPUT_DIRECTORY)
    return snapshot


def diff_snapshots(expected, actual):
    for file_name in sorted(expected.keys() & actual.keys()):
        diff = difflib.unified_diff(expected[file_name], actual[file_name], n=0)
        yield from (f"{file_name}: {line}" for line in islice(diff, 2, None) if line[0] != "@")
    for file_name in sorted(expected.keys() ^ actual.keys()):
        yield f"{file_name}: {'missing' if file_name in expected else 'unexpected'} file"


def record_case(name, recording_path):
    snapshot = run_case(name)
    recording_path.parent.mkdir(parents=True, exist_ok=True)
    recording_path.write_text(json.dumps(snapshot, indent=1, sort_keys=True), "utf-8")
    print(f"{name}: recorded {len(snapshot)} files", flush=True)


def compare_case(name, recording_path):
    """Print the start of the diff, and return whether the outputs are unchanged."""
    if not recording_path.exists():
        print(f"{name}: FAILED, recording '{recording_path}' does not exist", flush=True)
        return False
    diff = list(diff_snapshots(json.loads(recording_path.read_bytes()), run_case(name)))
    print(f"{name}: FAILED, {len(diff)} lines differ" if diff else f"{name}: unchanged", flush=True)
    for line in diff[:MAX_DIFF_LINES]:
        print(f"  {line[:MAX_LINE_LENGTH]}", flush=True)
    return not diff


def main():
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"cases: {' '.join(CASES)}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=["record", "compare"])
    parser.add_argument("directory", type=Path)
    parser.add_argument("cases", nargs="*", metavar="CASE")
    parser.add_argument(
        "--models",
        type=Path,
        default=ROOT / "src/linepatrol/bundled",
        help="directory with hardware.onnx, hardware.safetensors and corridor.onnx",
    )
    arguments = parser.parse_args()
    for prefix in arguments.cases:
        if not any(name.startswith(prefix) for name in CASES):
            parser.error(f"No case name starts with '{prefix}'. Choose from {', '.join(CASES)}.")
    names = [name for name in CASES if name.startswith(tuple(arguments.cases) or "")]
    paths = {name: arguments.directory.absolute() / f"{name}.json" for name in names}

    logging.getLogger("linepatrol").setLevel(logging.ERROR)
    os.environ["OMP_NUM_THREADS"] = "1"  # The thread count changes torch's summation order.
    with TemporaryDirectory() as working_directory:
        # Inputs get fixed relative paths, because reports contain them.
        shutil.copytree(arguments.models, Path(working_directory, "models"))
        shutil.copytree(ROOT / "examples/flight", Path(working_directory, "flight"))
        with chdir(working_directory):
            if arguments.command == "record":
                for name, path in paths.items():
                    record_case(name, path)
            else:
                results = [compare_case(name, path) for name, path in paths.items()]
                sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
