"""Time a workspace of 50 flights and 100,000 defects, and interrupt `add` and `import` on it.

    python benchmarks/register_scale.py [--directory DIR]

The register's rows are generated, because matching that many photos would take hours. The run that
is then added is the example flight. A file size limit stands in for the full disk.
"""

import argparse
import hashlib
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from markdown_table import print_header, print_row

import linepatrol
from linepatrol.register.history import derive_history
from linepatrol.storage.register import records
from linepatrol.storage.register.repositories import format_defect_id
from linepatrol.storage.register.store import REGISTER_FILENAME, open_register
from linepatrol.structures.grades import GRADES

FLIGHT_COUNT = 50
LINE_COUNT = 10
TOWERS_PER_LINE = 400
DEFECTS_PER_TOWER = 5  # New ones, in each flight of its line.
LABELS = ["broken", "flashover", "nest"]
EXAMPLE_FLIGHT = Path(__file__).parents[1] / "examples" / "flight"


def generate_flight(index):
    started, first_tower_id = datetime(2022, 1, 1) + timedelta(30 * index), 1
    first_tower_id += index % LINE_COUNT * TOWERS_PER_LINE
    count = TOWERS_PER_LINE * DEFECTS_PER_TOWER
    return records.FlightRecord(
        id=index + 1,
        run_id=f"generated-{index}",
        directory=Path(f"run-{index}"),
        started=started,
        ended=started,
        date_source="photos",
        model="hardware (standard)",
        config_digest="",
        photos_digest="",
        lines=[f"Line {index % LINE_COUNT}"],
        labels=LABELS,
        tower_ids=[*range(first_tower_id, first_tower_id + TOWERS_PER_LINE)],
        photo_count=TOWERS_PER_LINE,
        finding_count=count,
        reviewed_count=0,
    )


def generate_defects(store, flight, flights, towers):
    for tower_id in flight.tower_ids:
        shared = {"flight_id": flight.id, "tower_id": tower_id, "taken_on": flight.started.date()}
        photo = store.photos.save_row(
            records.PhotoRow(
                key=str(tower_id),
                number=tower_id,
                name=f"{tower_id}.jpg",
                size_wh=[4000, 3000],
                pose=[None] * 4,
                reference_id=None,
                **shared,
            )
        )
        for number in range(
            (photo.id - 1) * DEFECTS_PER_TOWER + 1, photo.id * DEFECTS_PER_TOWER + 1
        ):
            label, grade = LABELS[number % 3], GRADES[number % 7 % 3]
            sighting = records.Sighting(
                id=number,
                photo_id=photo.id,
                finding=f"P{tower_id}-{number}",
                label=label,
                model_label=label,
                box=[10, 10, 50, 50],
                score=0.5,
                grade=grade,
                suggested_grade=grade,
                defect_id=format_defect_id(number),
                photo_number=photo.number,
                photo_name=photo.name,
                **shared,
            )
            store.sightings.save_row(sighting)
            defect = records.DefectRow(id=sighting.defect_id, anchor_id=number, version=1)
            store.defects.save_row(derive_history(defect, [sighting], [], flights, towers)[0])


def generate_workspace(workspace):
    linepatrol.Register.create(workspace)
    with open_register(workspace) as store, store.begin_write():
        for index in range(LINE_COUNT * TOWERS_PER_LINE):
            line, number = divmod(index, TOWERS_PER_LINE)
            store.towers.save_row(
                records.TowerRecord(
                    kind="tower",
                    line=f"Line {line}",
                    name=str(number + 1),
                    attributes={"Asset ID": f"A-{index:06}"},
                )
            )
        towers = {tower.id: tower for tower in store.towers.list_rows()}
        flights = {i + 1: store.flights.save_row(generate_flight(i)) for i in range(FLIGHT_COUNT)}
        for flight in flights.values():
            generate_defects(store, flight, flights, towers)


def build_command(*arguments):
    return [sys.executable, "-m", "linepatrol", "register", *map(str, arguments)]


def run_command(*arguments):
    subprocess.run(build_command(*arguments), check=True, capture_output=True)


def print_timings(workspace):
    register = linepatrol.Register(workspace)
    list_page = partial(register.list_defects, order="urgency", limit=100)
    run_list = partial(run_command, "list", workspace)
    operations = {
        "`register list`": run_list,
        "`register list --json`": partial(run_list, "--json"),
        "`register list --json --line --grade`": partial(
            run_list, "--json", "--line", "Line 3", "--grade", "critical"
        ),
        "All defects as Python objects": register.list_defects,
        "First page by urgency": list_page,
        "Page at row 50,000": partial(list_page, offset=50_000),
        "Page of one line's overdue critical defects": partial(
            list_page, line="Line 3", grade="critical", overdue=True
        ),
        "Text search": partial(list_page, search="A-001234"),
        "Counts per tower": partial(register.count_defects_by, "tower"),
        "History of a tower": partial(register.get_tower_history, 1234),
    }
    print_header(f"{register.count_defects():,} defects", "Seconds", "CPU seconds")
    for title, operation in operations.items():
        start, start_cpu = time.perf_counter(), sum(os.times()[:4])
        operation()
        seconds, cpu_seconds = time.perf_counter() - start, sum(os.times()[:4]) - start_cpu
        print_row(title, f"{seconds:.2f}", f"{cpu_seconds:.2f}")


def compute_register_digest(path):
    with closing(sqlite3.connect(path)) as connection:  # Opening rolls back an interrupted write.
        assert connection.execute("PRAGMA quick_check").fetchall() == [("ok",)]
    return hashlib.sha256(path.read_bytes()).hexdigest()


def interrupt_command(command, fault, path):
    """Return whether `fault` stopped `command` during its transaction."""
    import resource  # Windows has none.

    size = path.stat().st_size // 2
    limit_size = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))
    journal = path.with_name(f"{path.name}-journal")
    process = subprocess.Popen(
        command,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=limit_size if fault == "full disk" else None,
    )
    if fault == "kill -9":
        while process.poll() is None and not journal.exists():
            time.sleep(0.0005)
        process.kill()
    return process.wait() in (-9, 2)


def print_faults(workspace, directory):
    path, sheet = workspace / REGISTER_FILENAME, directory / "orders.csv"
    linepatrol.inspect(EXAMPLE_FLIGHT, directory / "run")
    linepatrol.Register(workspace).export_work_orders(sheet, line="Line 3", grade="critical")
    sheet.write_bytes(sheet.read_bytes().replace(b",not_photographed,", b",repaired,"))
    print_header("Command and fault", "Interrupted", "Register unchanged")
    for arguments in (("add", workspace, directory / "run"), ("import", workspace, sheet)):
        expected = compute_register_digest(path)
        for fault in ("kill -9", "full disk"):
            was_stopped = interrupt_command(build_command(*arguments), fault, path)
            is_unchanged = compute_register_digest(path) == expected
            print_row(f"`{arguments[0]}`, {fault}", was_stopped, is_unchanged)
        run_command(*arguments)
        print_row(f"`{arguments[0]}`, no fault", False, compute_register_digest(path) == expected)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--directory", type=Path, help="Keep the generated workspace here.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        generated = (arguments.directory or directory) / "generated"
        if not generated.exists():
            generate_workspace(generated)
        print_timings(generated)
        print_faults(shutil.copytree(generated, directory / "workspace"), directory)


if __name__ == "__main__":
    main()
