"""Bounds the table of seen stills: each camera's older cursors are replaced by one timestamp."""

import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from linepatrol.monitoring.camera import CameraMonitor
from linepatrol.monitoring.context import MonitoringContext
from linepatrol.monitoring.sources.camera_pattern import get_literal_prefix
from linepatrol.monitoring.sources.directory_poller import get_arrival_time

_RETENTION_SECONDS = 3 * 86400
# A camera directory that has vanished may be on a share that comes back.
_ORPHAN_RETENTION_SECONDS = 30 * 86400


def compact_cursors(
    context: MonitoringContext,
    source: Path,
    directories_by_camera: Mapping[CameraMonitor, Sequence[Path]],
) -> None:
    """Delete the cursors of the deleted and old stills of `source`, none of which is pending."""
    camera_by_directory = {d: camera for camera, ds in directories_by_camera.items() for d in ds}
    root = get_literal_prefix(source)
    mtimes_by_camera: dict[CameraMonitor | None, dict[Path, float]] = {}
    for directory, cursors in [*context.file_cursors.items()]:
        if directory.is_relative_to(root):
            cameras = map(camera_by_directory.get, (directory, *directory.parents))
            mtimes_by_camera.setdefault(next(filter(None, cameras), None), {}).update(
                (directory / name, int(cursor.split()[1]) / 1e9)
                for name, cursor in [*cursors.items()]
                if "@" not in cursor  # That is the cursor of a video.
            )
    orphan_limit = time.time() - _ORPHAN_RETENTION_SECONDS
    orphans = mtimes_by_camera.pop(None, {})
    _delete_cursors(
        context, (p for p, t in orphans.items() if t < orphan_limit and not _read_arrival_time(p))
    )
    for camera, mtime_by_path in mtimes_by_camera.items():
        arrival_times = {path: _read_arrival_time(path) for path in mtime_by_path}
        # If none of the stills is left, their share may only be unmounted.
        if camera and (newest_time := max(arrival_times.values(), default=0)):
            limit = min(newest_time, time.time()) - _RETENTION_SECONDS
            paths = [
                p for p, t in arrival_times.items() if not t or max(t, mtime_by_path[p]) <= limit
            ]
            if any(arrival_times[path] for path in paths):
                camera.compacted_until = max(camera.compacted_until, limit)
                camera.save_checkpoint()
            _delete_cursors(context, paths)


def _read_arrival_time(path: Path) -> float:
    """Return the arrival time of `path`: 0 if it is deleted, and now if that is unknown."""
    try:
        return get_arrival_time(path.stat())
    except FileNotFoundError:
        return 0
    except OSError:
        return time.time()


def _delete_cursors(context: MonitoringContext, paths: Iterable[Path]) -> None:
    if not (paths := [*paths]):
        return
    for path in paths:
        (cursors := context.file_cursors.get(path.parent, {})).pop(path.name, None)
        if not cursors:
            context.file_cursors.pop(path.parent, None)
    context.storage.write_queue.submit_write(
        object(), lambda store: store.watch.delete_file_cursors(paths)
    )
