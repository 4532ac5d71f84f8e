"""`DefectWriter`: every write to a defect, with its derived fields, version and audit trail."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from linepatrol.register.history import HistoryBuilder
from linepatrol.storage.register.records import AuditEntry, DefectRow, LinkRow, SightingRow
from linepatrol.storage.register.store import RegisterStore

_AUDITED_FIELDS = (
    *("status", "grade", "state", "label", "tower_id", "last_seen", "repaired_on"),
    *("work_order", "note", "chosen_due_date", "merged_into"),
)
_INITIAL_AUDITED_FIELDS = ("status", "grade", "state")
_LINK_PRIORITY = ("merged", "accepted", "suggested")


class DefectWriter:
    """Writes in the caller's transaction, after its flights and towers have been saved."""

    def __init__(self, store: RegisterStore, actor: str, source: str) -> None:
        self.store = store
        self.histories = HistoryBuilder(store)
        self._actor = actor
        self._source = source
        self._time = datetime.now().astimezone().replace(microsecond=0)

    def save_defect(self, defect: DefectRow) -> None:
        """Derive the fields of `defect` again, and store it as a new version if it changed."""
        stored = self.store.defects.find_row(defect.id)
        if not defect.merged_into:
            defect, _ = self.histories.build_history(defect)
        if defect == stored:
            return
        self.store.defects.save_row(replace(defect, version=defect.version + 1))
        for name in _AUDITED_FIELDS if stored else _INITIAL_AUDITED_FIELDS:
            if (old := getattr(stored, name, None)) != (new := getattr(defect, name)):
                self.record_change(defect.id, name, old, new)

    def record_change(self, defect_id: str, field: str, old: object, new: object) -> None:
        self.store.audit.save_row(
            AuditEntry(
                time=self._time,
                actor=self._actor,
                source=self._source,
                defect_id=defect_id,
                field=field,
                old_value=str(old or ""),
                new_value=str(new or ""),
            )
        )

    def regroup_sightings(self, sightings: Iterable[SightingRow]) -> None:
        """Make each set of linked sightings one defect, starting from `sightings`.

        `sightings` must include both ends of every link that changed. A set keeps the lowest ID
        whose anchor it contains, so undoing a link and accepting it again restores the same IDs.
        """
        members = {sighting.id: sighting for sighting in sightings}
        defects: list[DefectRow] = []
        for defect_id in sorted({s.defect_id for s in members.values() if s.defect_id}):
            members |= {s.id: s for s in self.store.sightings.list_rows(defect_id=defect_id)}
            defects.append(self.store.defects.get_row(defect_id))
        defects += self.store.defects.list_merged_defects({defect.id for defect in defects})
        defects_by_anchor = {defect.anchor_id: defect for defect in defects}
        links = [link for i in members for link in self.store.links.list_rows(sighting_id=i)]
        groups = self._connect_sightings(members, links)
        for group in groups:
            anchored = sorted(
                (defects_by_anchor[i] for i in group if i in defects_by_anchor), key=lambda d: d.id
            )
            survivor, *absorbed = anchored or [
                DefectRow(id=self.store.defects.allocate_id(), anchor_id=group[0])
            ]
            for sighting in (members[sighting_id] for sighting_id in group):
                if sighting.defect_id != survivor.id:
                    self.store.sightings.save_row(replace(sighting, defect_id=survivor.id))
            for defect in absorbed:
                survivor = survivor if defect.merged_into else _inherit_fields(survivor, defect)
                self.save_defect(replace(defect, merged_into=survivor.id))
            defects_by_anchor[group[0]] = survivor = replace(survivor, merged_into=None)
            if not anchored:
                self.save_defect(survivor)
        # Stored defects come last, when every sighting that leaves them has left.
        for group in groups:
            if (survivor := defects_by_anchor[group[0]]).version:
                self.save_defect(survivor)

    def _connect_sightings(
        self, sighting_ids: Iterable[int], links: list[LinkRow]
    ) -> list[list[int]]:
        """Return the connected sets, and delete redundant links, which undoing could not cut."""
        groups = {sighting_id: [sighting_id] for sighting_id in sighting_ids}
        active = (link for link in links if link.state != "undone")
        for link in sorted(active, key=lambda link: (_LINK_PRIORITY.index(link.state), link.id)):
            joined, other = groups[link.reference_id], groups[link.sighting_id]
            if joined is other:
                self.store.links.delete_row(link.id)
            else:
                joined += other
                groups |= dict.fromkeys(other, joined)
        return sorted(sorted(group) for first, group in groups.items() if first == group[0])


def _inherit_fields(survivor: DefectRow, absorbed: DefectRow) -> DefectRow:
    """Keep what people entered on `absorbed`, unless `survivor` has its own value."""
    field_groups = (
        *([name] for name in ("work_order", "note", "chosen_due_date", "repairs")),
        ["chosen_grade", "chosen_grade_flight_id"],
    )
    inherited = {
        name: getattr(absorbed, name)
        for names in field_groups
        if not getattr(survivor, names[0])
        for name in names
    }
    if absorbed.chosen_state == "confirmed" and not survivor.chosen_state:
        inherited["chosen_state"] = absorbed.chosen_state
        inherited["chosen_state_flight_id"] = absorbed.chosen_state_flight_id
    return replace(survivor, **inherited)
