"""Interpreter settings that keep requests fast while a large run loads in another thread."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# A request releases the GIL at each SQL call, and waits this long to get it back.
_THREAD_SWITCH_INTERVAL_SECONDS = 1e-4
# With the default threshold, garbage collection takes a third of the time to load a run.
_GC_ALLOCATION_THRESHOLD = 200_000


@contextmanager
def reduce_interpreter_pauses() -> Iterator[None]:
    switch_interval, gc_thresholds = sys.getswitchinterval(), gc.get_threshold()
    sys.setswitchinterval(_THREAD_SWITCH_INTERVAL_SECONDS)
    gc.set_threshold(_GC_ALLOCATION_THRESHOLD)
    try:
        yield
    finally:
        sys.setswitchinterval(switch_interval)
        gc.set_threshold(*gc_thresholds)
