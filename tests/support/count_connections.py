"""Run commands in an empty network namespace, and print the connection attempts of each."""

import json
import os
import shlex
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from support.namespaces import count_connection_attempts, enable_loopback


def run_command(command):
    """Run `command`, and return the number of connections that this script itself opened."""
    arguments = [sys.executable, "-m", "linepatrol", *shlex.split(command)]
    if command.split()[0] not in ("app", "review", "serve"):
        subprocess.run(arguments, stdout=sys.stderr, check=True)
        return 0
    with subprocess.Popen([*arguments, "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        address = urlsplit(server.stdout.readline().split()[-1]).netloc
        with closing(HTTPConnection(address)) as connection:
            if command == "serve":
                connection.request("POST", "/detect", next(Path().glob("flight/*/*")).read_bytes())
            else:
                connection.request("GET", "/api/runs")
            assert connection.getresponse().status == 200
        server.terminate()
    return 1


def main(working_directory, *commands):
    os.chdir(working_directory)
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "HF_HOME"):
        os.environ.pop(name, None)
    os.environ["HOME"] = working_directory  # It has no telemetry consent files.
    enable_loopback()
    attempts = {}
    for command in commands:
        before = count_connection_attempts()
        client_connection_count = run_command(command)
        attempts[command] = count_connection_attempts() - before - client_connection_count
    before = count_connection_attempts()
    with socket.socket() as control:
        control.connect_ex(("192.0.2.1", 443))  # TEST-NET-1, unroutable in this namespace.
    print(json.dumps({"commands": attempts, "control": count_connection_attempts() - before}))


if __name__ == "__main__":
    main(*sys.argv[1:])
