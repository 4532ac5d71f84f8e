"""Union-find (disjoint sets) with vectorized lookup."""

import numpy as np
from numpy.typing import ArrayLike


class UnionFind:
    """Disjoint groups of the integers below `item_count`, each initially in its own group."""

    def __init__(self, item_count: int) -> None:
        self.group_ids = np.arange(item_count)  # Indexed by item.
        self._members_by_group = {item: [item] for item in range(item_count)}

    def union_items(self, items: ArrayLike) -> None:
        """Merge all groups that contain any of `items`."""
        group_ids = sorted(
            {*self.group_ids[np.asarray(items, int)].tolist()},
            key=lambda group_id: len(self._members_by_group[group_id]),
        )
        for group_id in group_ids[:-1]:  # Union by size limits how often an item is relabeled.
            members = self._members_by_group.pop(group_id)
            self.group_ids[members] = group_ids[-1]
            self._members_by_group[group_ids[-1]] += members

    def list_groups(self) -> list[list[int]]:
        """Return the sorted members of each group, with groups ordered by their smallest member."""
        return sorted(map(sorted, self._members_by_group.values()))
