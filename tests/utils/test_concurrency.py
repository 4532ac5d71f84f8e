import itertools
import threading
import time

import pytest

from linepatrol.utils.concurrency import CORE_COUNT_ENV_VAR, get_core_count, map_in_order


def test_map_keeps_input_order():
    second_finished = threading.Event()

    def square(value):
        if value == 0:
            assert second_finished.wait(timeout=30)
        second_finished.set()
        return value**2

    assert [*map_in_order(square, range(20), worker_count=2)] == [n**2 for n in range(20)]


def test_map_prefetches_three_items_per_worker():
    items = itertools.count()
    assert next(map_in_order(str, items, worker_count=2)) == "0"
    assert next(items) == 7


def test_map_reads_no_items_before_iteration():
    items = itertools.count()
    map_in_order(str, items)
    assert next(items) == 0


def test_map_propagates_exceptions_in_order():
    results = map_in_order(int, ["1", "invalid", "3"])
    assert next(results) == 1
    with pytest.raises(ValueError, match="invalid"):
        next(results)


def test_core_count_override(monkeypatch):
    monkeypatch.setenv(CORE_COUNT_ENV_VAR, "37")
    assert get_core_count() == 37


def test_closing_map_cancels_pending_calls():
    started_items = []

    def record_item(item):
        started_items.append(item)
        if item:
            time.sleep(0.5)  # Keeps the only worker busy until `close`.

    results = map_in_order(record_item, range(100), worker_count=1)
    next(results)
    results.close()
    assert started_items in ([0], [0, 1])


def test_map_in_order_is_concurrent_ordered_and_bounded():
    second_item_done = threading.Event()

    def process_item(item):
        if item == 1:
            second_item_done.set()
        return item if second_item_done.wait(10) else None

    items = iter(range(1000))
    results = map_in_order(process_item, items, worker_count=2)
    assert [next(results) for _ in range(3)] == [0, 1, 2]
    assert next(items) < 20
