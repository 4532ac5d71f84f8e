"""Matching one flight: with the defects that the register knows, and within itself."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from linepatrol.register.defect_checks import DefectChecker, KnownDefect
from linepatrol.register.history import ACTIVE_STATES
from linepatrol.register.linking import (
    Edge,
    Node,
    NodeGroups,
    find_edges_within_flight,
    score_projections,
)
from linepatrol.register.matching import BoxQuery, MatchPhoto, PhotoMatcher, Projection
from linepatrol.register.photo_pools import select_pools
from linepatrol.register.run_photos import get_pose
from linepatrol.register.run_reader import FlightConverter
from linepatrol.storage.records import ImageRecord
from linepatrol.storage.register.records import (
    LinkRow,
    PhotoRow,
    Sighting,
    SightingRow,
)
from linepatrol.storage.register.store import RegisterStore, open_register
from linepatrol.utils.grouping import group_by
from linepatrol.utils.progress import ProgressCallback, track_progress

_MAX_REFERENCE_COUNT = 3  # The sightings of one defect that are searched for.
_MIN_CHANGED_SCORE_RATIO = 0.75  # Of a finding to the earlier one, where the box has changed.


class FlightMatcher:
    """Adds links, checks and rechecked sightings to `converter.update`.

    The constructor reads from `store`, and `match_flight` needs no transaction.
    """

    def __init__(self, store: RegisterStore, converter: FlightConverter) -> None:
        self._workspace = store.directory
        self._converter = converter
        self._update = update = converter.update
        self._flights = {flight.id: flight for flight in store.flights.list_rows()}
        self._flights[update.flight.id] = update.flight

        rows_by_number = {photo.number: photo for photo in update.photos.values()}
        self._records = {
            self._build_run_photo(record, rows_by_number.get(number)): record
            for number, record in converter.run.summary.photos.items()
        }
        photos_by_number = {record.number: photo for photo, record in self._records.items()}
        self._photos = {  # By row ID, for all flights.
            row.id: photos_by_number.get(row.number) or self._build_stored_photo(row)
            for row in update.photos.values()
        }
        self._nodes = {
            sighting.id: self._build_node(sighting)
            for sighting in update.sightings.values()
            if sighting.finding and sighting.state != "withdrawn"
        }
        undone_links = [
            link
            for sighting_id in update.sightings
            for link in store.links.list_rows(sighting_id=sighting_id, state="undone")
        ]
        self._undone_ids = {
            i for link in undone_links for i in (link.sighting_id, link.reference_id)
        }
        self._free_nodes = {self._nodes[i] for i in update.unmatched_ids - self._undone_ids}
        self._nodes_by_defect = group_by(
            self._nodes.values(), lambda node: update.sightings[int(node.key)].defect_id
        )
        self._new_groups = [[node] for node in self._nodes_by_defect.pop(None, [])]
        self._known_defects = [*self._load_known_defects(store)]

    def match_flight(self, progress: ProgressCallback) -> None:
        matcher, nodes = PhotoMatcher(), [*self._nodes.values()]
        projections = self._search_known_defects(matcher, progress)
        groups = self._build_groups()
        references = {n: s for defect in self._known_defects for n, s in defect.references.items()}
        edges = groups.select_edges(
            edge
            for edge in score_projections(projections, nodes)
            if self._can_be_same_defect(edge, references[edge.reference])
        )
        active = [n for n in nodes if self._update.sightings[int(n.key)].state in ACTIVE_STATES]
        edges += groups.select_edges(
            find_edges_within_flight(matcher, active, self._free_nodes, progress)
        )
        self._update.links += map(_convert_edge, edges)

        projections_by_node = group_by(projections, lambda projection: projection.key)
        checker, unseen = DefectChecker(self._converter, self._records), {}
        for defect in self._known_defects:
            group = groups.groups_by_node[next(iter(defect.references))]
            if own_ids := [int(node.key) for node in group if node.key in self._nodes]:
                # If the link is undone, this check shows that the position was photographed.
                checker.add_check(defect, self._update.sightings[own_ids[0]].close_up_id)
            elif defect.needs_check:
                unseen[defect] = [p for n in defect.references for p in projections_by_node[n]]
        checker.check_unseen_defects(unseen, progress)

    def _can_be_same_defect(self, edge: Edge, reference: Sighting) -> bool:
        """A box changes if its defect grows or is removed, and only removal lowers the score."""
        sighting = self._update.sightings[int(edge.node.key)]
        is_later = self._flights[reference.flight_id].sort_key < self._update.flight.sort_key
        if not (edge.has_box_changed and is_later) or sighting.state == "confirmed":
            return True
        return (sighting.score or 1) >= _MIN_CHANGED_SCORE_RATIO * (reference.score or 0)

    def _load_known_defects(self, store: RegisterStore) -> Iterator[KnownDefect]:
        flight = self._update.flight
        free_photos = {node.photo for node in self._free_nodes}
        tower_ids = {p: self._converter.tower_ids[r.number] for p, r in self._records.items()}
        other_flights = (other for other in self._flights.values() if other.id != flight.id)
        known_ids = {tower_id for other in other_flights for tower_id in other.tower_ids}
        for tower, pools in select_pools(tower_ids, self._update.towers, known_ids):
            has_free_node = any(not free_photos.isdisjoint(pool.photos) for pool in pools)
            for row in store.defects.list_rows(tower_id=tower.id, merged_into=None):
                sightings = store.sightings.list_sightings(defect_id=row.id)
                others = [
                    s for s in sightings if s.flight_id != flight.id and s.state != "withdrawn"
                ]
                checks = store.checks.list_defect_checks(row.id)
                check = next((check for check in checks if check.flight_id == flight.id), None)
                needs_check = (
                    row.state in ACTIVE_STATES
                    and (row.label in flight.labels and tower.kind != "camera")
                    and any(self._flights[s.flight_id].sort_key < flight.sort_key for s in others)
                    and all(s.flight_id != flight.id or s.state == "withdrawn" for s in sightings)
                    and (check is None or check.photos_digest != flight.photos_digest)
                )
                if others and (needs_check or has_free_node):
                    has_undone_link = not self._undone_ids.isdisjoint(s.id for s in sightings)
                    if references := self._select_references(store, others):
                        yield KnownDefect(
                            row, references, pools, check, needs_check, has_undone_link
                        )

    def _select_references(
        self, store: RegisterStore, sightings: Sequence[Sighting]
    ) -> dict[Node, Sighting]:
        def get_priority(sighting: Sighting) -> tuple[object, ...]:
            interval = abs(self._flights[sighting.flight_id].started - self._update.flight.started)
            # A rechecked box is less precise, and its errors would accumulate over flights.
            return sighting.finding is None, interval, -(sighting.score or 1)

        references: dict[Node, Sighting] = {}
        for sighting in sorted(sightings, key=get_priority):
            row = store.photos.get_row(sighting.photo_id)
            if row.reference_id and len(references) < _MAX_REFERENCE_COUNT:
                self._photos.setdefault(row.id, self._build_stored_photo(row))
                references[self._build_node(sighting)] = sighting
        return references

    def _search_known_defects(
        self, matcher: PhotoMatcher, progress: ProgressCallback
    ) -> list[Projection[Node]]:
        pools_by_node = {
            n: defect.pools for defect in self._known_defects for n in defect.references
        }
        searches = [
            BoxQuery(photo, {node: node.box for node in nodes}, pools_by_node[nodes[0]])
            for photo, nodes in group_by(pools_by_node, lambda node: node.photo).items()
        ]
        results = track_progress(
            matcher.run_searches(searches), len(searches), "Matching", progress
        )
        return [projection for projections in results for projection in projections]

    def _build_groups(self) -> NodeGroups:
        """Start from the stored defects and the reviewers' merges. Only free nodes can move."""
        known = [[*d.references, *self._nodes_by_defect[d.row.id]] for d in self._known_defects]
        merges = [[self._nodes[i] for i in pair] for pair in self._update.merges]
        groups = [*known, *self._nodes_by_defect.values(), *self._new_groups, *merges]
        return NodeGroups(groups, {node for group in groups for node in group} - self._free_nodes)

    def _build_node(self, sighting: SightingRow) -> Node:
        labels = frozenset([sighting.label, sighting.model_label])
        photo = self._photos[sighting.photo_id]
        return Node(
            sighting.id,
            photo,
            sighting.box,
            labels,
            sighting.phase,
            sighting.side,
            frozenset(self._update.distinct_ids.get(sighting.id, ())),
        )

    def _build_run_photo(self, record: ImageRecord, row: PhotoRow | None) -> MatchPhoto:
        if row and row.reference_id:
            return self._build_stored_photo(row)
        tower = self._get_tower_key(self._converter.tower_ids[record.number])
        load_reference = partial(self._converter.reader.render_reference, record)
        return MatchPhoto(tower, record.size_wh, get_pose(record), load_reference)

    def _build_stored_photo(self, row: PhotoRow) -> MatchPhoto:
        def load_reference() -> bytes | None:
            pending = self._update.images.get(row.reference_id or 0)
            return pending or _read_image(self._workspace, row.reference_id)

        width, height = row.size_wh
        return MatchPhoto(
            self._get_tower_key(row.tower_id), (width, height), row.pose, load_reference
        )

    def _get_tower_key(self, tower_id: int) -> int | None:
        return None if self._update.towers[tower_id].kind == "unassigned" else tower_id


def _read_image(workspace: Path, image_id: int | None) -> bytes | None:
    with open_register(workspace) as store:  # A worker thread needs its own connection.
        return store.images.find_image(image_id)


def _convert_edge(edge: Edge) -> LinkRow:
    reference_id, sighting_id = sorted((int(edge.reference.key), int(edge.node.key)))
    return LinkRow(
        sighting_id=sighting_id,
        reference_id=reference_id,
        state="suggested",
        confidence=edge.confidence,
    )
