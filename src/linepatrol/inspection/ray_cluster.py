"""Media processing on a Ray cluster whose machines share their storage.

Workers read photos and write images. Only the driver process writes the run's database.
"""

import logging
import os
import pickle
import socket
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import batched, groupby
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import ray
from ray.exceptions import RayError, RayTaskError

from linepatrol.inspection.processor import JobFunction, MediaJob, MediaResult, ProcessedMediaIndex
from linepatrol.media.discovery import is_video_file
from linepatrol.utils.concurrency import CORE_COUNT_ENV_VAR
from linepatrol.utils.errors import RefusedError

_PHOTOS_PER_TASK = 8
_TASKS_PER_CORE = 4  # Submitted ahead, so that no core idles while results are read in order.
_MAX_RETRIES = 5
_CONNECT_TIMEOUT_SECONDS = 10

log = logging.getLogger(__name__)


@contextmanager
def connect_to_cluster(address: str) -> Iterator[None]:
    address = (os.environ.get("RAY_ADDRESS") or address) if address == "auto" else address
    if address in ("", "local"):  # Ray would start a cluster, whose head contacts other hosts.
        raise RefusedError(
            f"--ray '{address}' does not name a running cluster. Pass its address, or omit --ray."
        )
    if ray.is_initialized():
        raise RefusedError("This process is already connected to Ray. Call ray.shutdown() first.")
    try:
        url = urlsplit(f"//{address.removeprefix('ray://')}")
        if url.port:  # If nothing listens there, Ray itself retries for minutes.
            socket.create_connection((url.hostname, url.port), _CONNECT_TIMEOUT_SECONDS).close()
        ray.init(address, logging_level=logging.ERROR)
    except (OSError, ValueError, RuntimeError, RayError) as error:
        raise RefusedError(
            f"There is no Ray cluster to join at '{address}' ({_get_first_line(error)}). Pass the "
            "address of its head, on a machine that has joined it with `ray start`."
        ) from error
    try:
        if not ray.cluster_resources().get("CPU"):
            log.warning("The cluster has no CPUs. Waiting until a machine with CPUs joins it.")
        yield
    finally:
        ray.shutdown()


def process_on_cluster(
    load_job_function: Callable[[], JobFunction],
    shared_paths: Sequence[Path],
    jobs: Sequence[MediaJob],
    index: ProcessedMediaIndex,
) -> Generator[MediaResult]:
    """Run `jobs` on the cluster, and yield their results in order.

    Each worker checks that it has the `shared_paths`, and then calls `load_job_function` once.
    """
    # Pickled and wrapped in a list, so that Ray does not deserialize it for every task.
    config_references = [ray.put(pickle.dumps((load_job_function, shared_paths, index)))]
    task = ray.remote(num_cpus=1, max_retries=_MAX_RETRIES)(_process_batch)
    pending: deque[Any] = deque()
    try:
        for is_video, group in groupby(jobs, key=lambda job: is_video_file(job.file.location)):
            for batch in batched(group, 1 if is_video else _PHOTOS_PER_TASK, strict=False):
                pending.append(task.remote(config_references, batch))
                while len(pending) > _TASKS_PER_CORE * ray.cluster_resources().get("CPU", 1):
                    yield from ray.get(pending.popleft())
        while pending:
            yield from ray.get(pending.popleft())
    except RayError as error:
        cause = error.cause if isinstance(error, RayTaskError) else error
        if isinstance(cause, RefusedError | OSError):
            raise cause from None
        raise RefusedError(
            f"The Ray cluster failed ({_get_first_line(cause)}). Check that its machines are up "
            "and have this version of linepatrol, and run the same command again."
        ) from error


def _get_first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _process_batch(config_references: list[Any], jobs: Sequence[MediaJob]) -> list[MediaResult]:
    process_job, index = _initialize_worker(config_references[0])
    return [process_job(job, index) for job in jobs]


@lru_cache(maxsize=1)
def _initialize_worker(config_reference: Any) -> tuple[JobFunction, ProcessedMediaIndex]:
    os.environ[CORE_COUNT_ENV_VAR] = "1"  # Ray starts one worker for each core.
    load_job_function, shared_paths, index = pickle.loads(ray.get(config_reference))
    for path in shared_paths:
        if not path.exists():
            raise RefusedError(
                f"Path '{path}' does not exist on machine {ray.util.get_node_ip_address()}. "
                "Mount it there at the same path."
            )
    return load_job_function(), index
