"""Grouping of items by a key."""

from collections import defaultdict
from collections.abc import Callable, Iterable


def group_by[ItemT, KeyT](
    items: Iterable[ItemT], key: Callable[[ItemT], KeyT]
) -> defaultdict[KeyT, list[ItemT]]:
    """Return `items` by key, in input order. Unlike `itertools.groupby`, this needs no sorting."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
