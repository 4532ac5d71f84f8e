"""From projected boxes to links: which candidate pairs of sightings become one defect."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from linepatrol.register.matching import BoxQuery, MatchPhoto, PhotoMatcher, PhotoPool, Projection
from linepatrol.utils.grouping import group_by
from linepatrol.utils.progress import ProgressCallback, track_progress


@dataclass(frozen=True, eq=False)
class Node:
    """A sighting, as far as linking needs it."""

    key: int | str
    photo: MatchPhoto
    box: Sequence[float]
    labels: frozenset[str]  # Before and after review.
    phase: str = ""
    side: str = ""
    distinct_keys: frozenset[int | str] = frozenset()  # A reviewer declared them other defects.


class Edge(NamedTuple):
    reference: Node
    node: Node
    confidence: float
    has_box_changed: bool = False


def score_projections(
    projections: Iterable[Projection[Node]], nodes: Iterable[Node]
) -> Iterator[Edge]:
    """Yield an edge for each of `nodes` that has the class and position of a projected node."""
    nodes_by_photo = group_by(nodes, lambda node: node.photo)
    for projection in projections:
        for node in nodes_by_photo[projection.target]:
            if node.labels & projection.key.labels and (score := projection.score_box(node.box)):
                yield Edge(projection.key, node, round(score, 3), projection.has_box_changed)


def find_edges_within_flight(
    matcher: PhotoMatcher,
    nodes: Sequence[Node],
    searched_nodes: Collection[Node],
    progress: ProgressCallback,
) -> list[Edge]:
    """Search for each of `searched_nodes` among the `nodes` of its tower."""
    searches = []
    for tower_nodes in group_by(nodes, lambda node: node.photo.tower).values():
        nodes_by_photo = group_by(tower_nodes, lambda node: node.photo)
        pool = PhotoPool([*nodes_by_photo])
        for photo, photo_nodes in nodes_by_photo.items():
            if boxes := {node: node.box for node in photo_nodes if node in searched_nodes}:
                searches.append(BoxQuery(photo, boxes, [pool]))
    results = track_progress(matcher.run_searches(searches), len(searches), "Linking", progress)
    return [*score_projections((p for projections in results for p in projections), nodes)]


class NodeGroups:
    """Sets of nodes that each show one defect.

    A set with one of `fixed_nodes` has an established identity, so two such sets never join.
    """

    def __init__(
        self, groups: Iterable[Iterable[Node]], fixed_nodes: Collection[Node] = frozenset()
    ) -> None:
        self._groups: dict[Node, list[Node]] = {}
        self._fixed_nodes = fixed_nodes
        for group in groups:
            self._join_groups([m for node in group for m in self._groups.get(node, [node])])

    @property
    def groups_by_node(self) -> Mapping[Node, Sequence[Node]]:
        return self._groups

    def select_edges(self, edges: Iterable[Edge]) -> list[Edge]:
        """Join the sets of each permissible edge, the most confident first, and return those."""
        selected = []
        for edge in sorted(edges, key=lambda edge: -edge.confidence):
            first, second = self._groups[edge.reference], self._groups[edge.node]
            if first is not second and self._can_join(first, second):
                self._join_groups(first + second)
                selected.append(edge)
        return selected

    def _can_join(self, first: list[Node], second: list[Node]) -> bool:
        if all(any(node in self._fixed_nodes for node in group) for group in (first, second)):
            return False
        if not {node.photo for node in first}.isdisjoint(node.photo for node in second):
            return False  # Two boxes in one photo are two defects.
        if any(a.key in b.distinct_keys or b.key in a.distinct_keys for a in first for b in second):
            return False
        for field in ("phase", "side"):
            first_values, second_values = (
                {getattr(node, field).strip().casefold() for node in group} - {""}
                for group in (first, second)
            )
            if first_values and second_values and first_values.isdisjoint(second_values):
                return False
        return True

    def _join_groups(self, nodes: list[Node]) -> None:
        group = [*dict.fromkeys(nodes)]
        self._groups |= dict.fromkeys(group, group)
