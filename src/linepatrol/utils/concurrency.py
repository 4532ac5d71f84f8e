"""Core counts and an ordered parallel map.

Image decoders and inference runtimes release the GIL, so threads are enough to use every core.
"""

import math
import os
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor

from linepatrol.utils.cgroups import read_cpu_quota

CORE_COUNT_ENV_VAR = "LINEPATROL_CORES"

_PREFETCH_COUNT_PER_WORKER = 3


def get_core_count() -> int:
    """Return `LINEPATROL_CORES` if it is set, otherwise the process's cores, up to its quota."""
    if (override := os.environ.get(CORE_COUNT_ENV_VAR, "")).isdecimal():
        return max(int(override), 1)
    core_count = os.process_cpu_count() or 1
    return min(core_count, math.ceil(read_cpu_quota() or core_count))


def get_torchrun_rank() -> int | None:
    """Return the global rank, or None unless torchrun started more than one process."""
    is_distributed = os.environ.get("WORLD_SIZE", "1") != "1" and "LOCAL_RANK" in os.environ
    return int(os.environ["RANK"]) if is_distributed else None


def get_default_worker_count() -> int:
    """Return the core count plus one: the extra thread decodes while another is blocked."""
    return get_core_count() + 1


def map_in_order[ItemT, ResultT](
    function: Callable[[ItemT], ResultT], items: Iterable[ItemT], worker_count: int | None = None
) -> Generator[ResultT]:
    """Apply `function` to `items` in a thread pool and yield the results in input order.

    Prefetching is bounded, so memory does not grow with the number of items. Closing the generator
    cancels the calls that have not started.
    """
    worker_count = worker_count or get_default_worker_count()
    with ThreadPoolExecutor(worker_count) as pool:
        yield from pool.map(function, items, buffersize=_PREFETCH_COUNT_PER_WORKER * worker_count)
