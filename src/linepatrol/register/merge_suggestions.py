"""Suggested merges: the findings of one run that appear to show the same defect."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from linepatrol.register.linking import Edge, Node, NodeGroups, find_edges_within_flight
from linepatrol.register.matching import MatchPhoto, PhotoMatcher
from linepatrol.register.run_photos import RunPhotoReader, get_photo_key, get_pose
from linepatrol.reviewing.run_summary import FlightSummary, InspectionSummary
from linepatrol.storage.records import Finding
from linepatrol.storage.run_store import open_run
from linepatrol.utils.filesystem import PathLike, write_bytes_atomically
from linepatrol.utils.grouping import group_by
from linepatrol.utils.progress import ProgressCallback, ignore_progress

type _EdgesByDigest = dict[str, list[tuple[str, str, float]]]

_CACHE_FILENAME = ".merge-suggestions.json"
_CACHE_VERSION = 1  # Increase it when matching gives other edges.
_CACHE_ADAPTER: TypeAdapter[_EdgesByDigest] = TypeAdapter(_EdgesByDigest)


@dataclass(frozen=True, slots=True)
class MergeSuggestion:
    numbers: list[str]  # Of findings that are not merged into another. The first is the lead.
    confidence: float  # Of its weakest link, from 0 to 1.


def suggest_merges(
    run_directory: PathLike, progress: ProgressCallback = ignore_progress
) -> list[MergeSuggestion]:
    """Return the suggestions for a run, the most confident first.

    Registrations are cached by tower, and only a changed box, class or photo invalidates them.
    """
    with open_run(Path(run_directory)) as run, run.open_copy() as store:
        inspection = InspectionSummary.from_store(store)
    findings = [
        finding
        for entry in inspection.findings + inspection.rejected
        for finding in (entry.finding, *entry.merged)
        if finding.photo_number in inspection.flight.photos
    ]
    findings.sort(key=lambda finding: (finding.photo_number, finding.mark))
    reader = RunPhotoReader(inspection.directory)
    nodes = _build_nodes(inspection.flight, findings, reader)
    edges = _load_edges(inspection, findings, nodes, reader, progress)

    defects = {
        nodes[entry.finding.number]: [
            nodes[f.number] for f in (entry.finding, *entry.merged) if f.number in nodes
        ]
        for entry in sorted(inspection.findings, key=lambda e: e.finding.state != "confirmed")
    }
    groups = NodeGroups(defects.values())
    members = groups.groups_by_node
    selected = groups.select_edges(e for e in edges if e.reference in members and e.node in members)
    leads_by_group = group_by(defects, lambda lead: members[lead][0])
    suggestions = [
        MergeSuggestion([str(lead.key) for lead in leads_by_group[first]], links[-1].confidence)
        for first, links in group_by(selected, lambda edge: members[edge.node][0]).items()
    ]
    return sorted(suggestions, key=lambda suggestion: -suggestion.confidence)


def _build_nodes(
    flight: FlightSummary, findings: Sequence[Finding], reader: RunPhotoReader
) -> dict[str, Node]:
    records = (flight.photos[number] for number in {f.photo_number for f in findings})
    photos = {
        record.number: MatchPhoto(
            flight.tower_assignments[record.number].tower,
            record.size_wh,
            get_pose(record),
            partial(reader.render_reference, record),
        )
        for record in records
    }
    return {
        f.number: Node(
            f.number,
            photos[f.photo_number],
            f.box,
            frozenset([f.label]),
            f.phase,
            f.side,
            frozenset(f.distinct_from),
        )
        for f in findings
    }


def _load_edges(
    inspection: InspectionSummary,
    findings: Sequence[Finding],
    nodes: Mapping[str, Node],
    reader: RunPhotoReader,
    progress: ProgressCallback,
) -> list[Edge]:
    """Return the cached edges, after matching the towers that the cache lacks."""

    def compute_digest(tower_findings: Sequence[Finding]) -> str:
        photos = inspection.flight.photos
        content = [
            (get_photo_key(photos[f.photo_number]), f.number, f.label, f.box)
            for f in tower_findings
        ]
        return hashlib.sha256(repr((_CACHE_VERSION, content)).encode()).hexdigest()[:16]

    path = inspection.directory / _CACHE_FILENAME
    cached: _EdgesByDigest = {}
    with suppress(OSError, ValidationError):
        cached = _CACHE_ADAPTER.validate_json(path.read_bytes())
    towers = group_by(findings, lambda finding: nodes[finding.number].photo.tower).values()
    findings_by_digest = {compute_digest(group): group for group in towers}
    current = {digest: cached.get(digest, []) for digest in findings_by_digest}
    stale_digests = {
        nodes[finding.number]: digest
        for digest, group in findings_by_digest.items()
        if digest not in cached
        for finding in group
    }
    for edge in find_edges_within_flight(PhotoMatcher(), [*stale_digests], stale_digests, progress):
        current[stale_digests[edge.node]].append(
            (str(edge.reference.key), str(edge.node.key), edge.confidence)
        )
    # A tower with an unreadable photo is matched again, since its drive may be reconnected.
    complete = {
        digest: edges
        for digest, edges in current.items()
        if not any(f.photo_number in reader.errors for f in findings_by_digest[digest])
    }
    if complete != cached:
        with suppress(OSError):
            write_bytes_atomically(path, _CACHE_ADAPTER.dump_json(complete), sync=False)
    return [Edge(nodes[a], nodes[b], score) for edges in current.values() for a, b, score in edges]
