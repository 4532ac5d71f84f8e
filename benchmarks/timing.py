"""Time one job through the CLI, the Python API or the HTTP API. Linux and macOS only."""

import http.client
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from linepatrol.utils.concurrency import get_default_worker_count

LINEPATROL_EXECUTABLE = Path(sys.executable).with_name("linepatrol")

_MAXRSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024
# A child process inherits its parent's peak RSS, so a minimal interpreter launches the command.
_LAUNCHER_SCRIPT = """
import resource, subprocess, sys, time
start_time = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start_time, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_API_CALL_TEMPLATE = """
import collections.abc, time, linepatrol
function = linepatrol.{function_name}
start_time = time.perf_counter()
result = function(*{arguments!r}, **{options!r})
if isinstance(result, collections.abc.Iterator):
    collections.deque(result, maxlen=0)
print(time.perf_counter() - start_time)
"""


class ProcessMeasurement(NamedTuple):
    seconds: float  # Wall time from start to exit.
    peak_memory_mb: float


def measure_process(*command):
    output = _capture_stdout(sys.executable, "-S", "-c", _LAUNCHER_SCRIPT, *command)
    seconds, max_rss = map(float, output.split()[-2:])
    return ProcessMeasurement(seconds, max_rss * _MAXRSS_UNIT_BYTES / 1e6)


def time_api_call(function_name, *arguments, **options):
    """Return the seconds of a call in a new process, including model loading but not imports."""
    script = _API_CALL_TEMPLATE.format(
        function_name=function_name,
        arguments=[*map(str, arguments)],
        options={name: str(v) if isinstance(v, Path) else v for name, v in options.items()},
    )
    return read_reported_number(sys.executable, "-c", script)


def read_reported_number(*command, cwd=None):
    """Run `command`, and return the number at the end of its stdout."""
    return float(_capture_stdout(*command, cwd=cwd).split()[-1])


def _capture_stdout(*command, cwd=None):
    process = subprocess.run(
        map(str, command), cwd=cwd, capture_output=True, text=True, check=False
    )
    if process.returncode:
        sys.exit(process.stderr)
    return process.stdout


@contextmanager
def run_server(*arguments):
    """Run `linepatrol` with `arguments` on a free port, and yield the URL that it prints."""
    command = LINEPATROL_EXECUTABLE, *arguments, "--port=0"
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()


def time_http_requests(server_url, photo_paths, effort):
    """Return the seconds from the first request to the last response, with concurrent clients."""
    client_count = get_default_worker_count() + 1

    def post_photos(client_index):
        with closing(http.client.HTTPConnection(urlsplit(server_url).netloc)) as connection:
            for path in photo_paths[client_index::client_count]:
                connection.request("POST", f"/detect?effort={effort}", path.read_bytes())
                assert b'"detections"' in connection.getresponse().read()

    start_time = time.perf_counter()
    with ThreadPoolExecutor(client_count) as executor:
        list(executor.map(post_photos, range(client_count)))
    return time.perf_counter() - start_time
