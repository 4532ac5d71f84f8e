"""Measure the marginal time, driver CPU, driver memory and disk space of a photo on a Ray cluster.

unshare --map-root-user --net python benchmarks/cluster.py DIRECTORY_OF_12_MP_JPEGS

The cluster runs on two cores of this machine. Linux only.
"""

import argparse
import resource
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from inputs import make_flight
from timing import LINEPATROL_EXECUTABLE, measure_process

from linepatrol.media.discovery import find_photos

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.kill_ray_worker import run_local_cluster

PHOTO_COUNTS = 200, 2000


def get_child_cpu_seconds():
    """Return the CPU time of exited child processes, which excludes the running cluster."""
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure_inspection(flight_directory, ray_address):
    """Return the total costs of inspecting `flight_directory`, by unit."""
    run_directory = flight_directory.with_suffix(".run")
    start_cpu_seconds = get_child_cpu_seconds()
    options = "--out", run_directory, "--ray", ray_address
    measurement = measure_process(LINEPATROL_EXECUTABLE, "inspect", flight_directory, *options)
    return {
        "ms of wall time": 1e3 * measurement.seconds,
        "ms of driver CPU time": 1e3 * (get_child_cpu_seconds() - start_cpu_seconds),
        "kB of driver memory": 1e3 * measurement.peak_memory_mb,
        "kB of run.sqlite": (run_directory / "run.sqlite").stat().st_size / 1e3,
        "kB of the run directory": sum(p.stat().st_size for p in run_directory.rglob("*")) / 1e3,
        "findings": len((run_directory / "findings.csv").read_bytes().splitlines()) - 1,
    }


def print_marginal_costs(source_paths, scratch_directory):
    flights = [make_flight(source_paths, n, scratch_directory / str(n)) for n in PHOTO_COUNTS]
    with run_local_cluster() as ray_address:
        small_costs, large_costs = (measure_inspection(flight, ray_address) for flight in flights)
    small_count, large_count = PHOTO_COUNTS
    print(f"Cost of each additional photo, from {small_count} to {large_count} photos:")
    for unit in small_costs:
        print(f"{(large_costs[unit] - small_costs[unit]) / (large_count - small_count):.3g} {unit}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo_directory", type=Path, help="JPEGs to copy into synthetic flights")
    with TemporaryDirectory() as directory:
        print_marginal_costs(find_photos(parser.parse_args().photo_directory), Path(directory))
