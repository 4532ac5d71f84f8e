"""Running a support module in private network and mount namespaces, with only loopback."""

import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

import pytest

_OPT_OUT_KEYWORDS = ("TELEMETRY", "USAGE_STATS", "OFFLINE", "DO_NOT_TRACK", "OPT_OUT", "OPTOUT")
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1


def run_in_namespace(module_name, *arguments):
    """Return the stdout of `support.<module_name>`.

    Its environment has no telemetry opt-outs and no `CI`, which some libraries treat as one.
    """
    unshare = ["unshare", "--map-root-user", "--net", "--mount"]
    if subprocess.run(" ".join([*unshare, "true"]), shell=True, check=False).returncode:
        pytest.skip("needs Linux's unshare and the right to make namespaces")
    environment = {
        name: value
        for name, value in os.environ.items()
        if name != "CI" and not any(word in name for word in _OPT_OUT_KEYWORDS)
    }
    command = [*unshare, sys.executable, "-m", f"support.{module_name}", *map(str, arguments)]
    result = subprocess.run(
        command,
        cwd=Path(__file__).parents[1],
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stderr[-4000:]
    return result.stdout


def enable_loopback():
    import fcntl  # Unavailable on Windows.

    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def count_connection_attempts():
    """Return the number of connections and datagrams attempted in this network namespace."""
    lines = [line.split() for line in Path("/proc/net/snmp").read_text().splitlines()]
    counts = {
        names[0].rstrip(":") + name: int(value)
        for names, values in zip(lines[::2], lines[1::2], strict=True)
        for name, value in zip(names[1:], values[1:], strict=True)
    }
    if (ipv6 := Path("/proc/net/snmp6")).exists():
        counts |= {name: int(n) for name, n in map(str.split, ipv6.read_text().splitlines())}
    counter_names = ("IpOutNoRoutes", "Ip6OutNoRoutes", "UdpOutDatagrams", "Udp6OutDatagrams")
    return sum(counts.get(name, 0) for name in (*counter_names, "TcpActiveOpens"))
