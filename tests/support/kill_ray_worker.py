"""Inspect on a Ray cluster of this machine, and kill a worker in the middle of a task.

It runs in a network namespace, because Ray's head node contacts other hosts regardless of settings.
"""

import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from support.namespaces import enable_loopback

RAY_ADDRESS = "127.0.0.1:6379"


def find_busy_worker_pids():
    """Ray names a worker's process after its task."""
    filters = ["--ns", str(os.getpid()), "--nslist", "net"]
    result = subprocess.run(
        ["pgrep", *filters, "-f", "^ray::_process"], capture_output=True, check=False
    )
    return [*map(int, result.stdout.split())]


@contextmanager
def run_local_cluster():
    enable_loopback()
    os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex()
    with tempfile.TemporaryDirectory(dir="/tmp") as ray_directory:  # Socket paths must be short.
        ray = [Path(sys.executable).with_name("ray"), "start", "--head", "--block", "--num-cpus=2"]
        options = ["--node-ip-address=127.0.0.1", "--include-dashboard=false"]
        options += [
            "--disable-usage-stats",
            f"--temp-dir={ray_directory}",
            "--object-store-memory=100000000",
        ]
        head = subprocess.Popen([*ray, *options], cwd=ray_directory, stdout=sys.stderr)
        try:
            while not Path(ray_directory, "ray_current_cluster").exists():
                assert head.poll() is None
                time.sleep(0.1)
            yield RAY_ADDRESS
        finally:
            head.terminate()
            head.wait()


def main(flight_directory, output_directory):
    with run_local_cluster() as address:
        os.chdir(Path(flight_directory).parent)
        command = [sys.executable, "-m", "linepatrol", "inspect", Path(flight_directory).name]
        inspection = subprocess.Popen(
            [*command, "--out", output_directory, "--ray", address], stdout=sys.stderr
        )
        while not (
            [*Path(output_directory).glob("report-pictures/*.jpg")]
            and (workers := find_busy_worker_pids())
        ):
            assert inspection.poll() is None
            time.sleep(0.02)
        os.kill(workers[0], signal.SIGKILL)
        print(inspection.wait())


if __name__ == "__main__":
    main(*sys.argv[1:])
