"""The CPU quota of a Linux container."""

from contextlib import suppress
from pathlib import Path, PurePosixPath

_QUOTA_FILE_NAMES = ("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us")  # Versions 2 and 1.


def read_cpu_quota(root_directory: Path = Path("/")) -> float | None:
    """Return the lowest quota in cores of this process's cgroup and its ancestors, if any."""
    quotas = []
    for directory in _list_cgroup_directories(root_directory):
        for file_names in _QUOTA_FILE_NAMES:
            with suppress(OSError, ValueError):  # Without a quota, the value is "max" or -1.
                fields = b" ".join((directory / name).read_bytes() for name in file_names).split()
                quota_us, period_us = map(int, fields)
                quotas += [quota_us / period_us] if quota_us > 0 else []
    return min(quotas, default=None)


def _list_cgroup_directories(root_directory: Path) -> list[Path]:
    """A container may see its own cgroup at the mount point, which is the outermost ancestor."""
    try:
        lines = (root_directory / "proc/self/cgroup").read_text(errors="replace").splitlines()
    except OSError:
        return []
    directories = []
    for _, controllers, name in (line.split(":", 2) for line in lines):
        if not controllers or "cpu" in controllers.split(","):
            mount_point = root_directory / "sys/fs/cgroup" / ("cpu" if controllers else "")
            cgroup = PurePosixPath(name.lstrip("/"))
            directories += [mount_point / path for path in (cgroup, *cgroup.parents)]
    return directories
