"""The repositories of a register that need more than the lookups of `Table`."""

import json
import sqlite3
from collections.abc import Collection

from linepatrol.storage.register.records import (
    AuditEntry,
    CheckRow,
    DefectRow,
    LinkRow,
    Sighting,
    SightingRow,
)
from linepatrol.storage.register.table import Table, query_records

_SIGHTINGS_WITH_PHOTOS = """(
    SELECT sightings.*, flight_id, tower_id, number AS photo_number, name AS photo_name, taken_on
    FROM sightings JOIN photos ON photos.id = photo_id
)"""
_OF_DEFECT = "sighting_id IN (SELECT id FROM sightings WHERE defect_id = ?)"
_LINK_CONDITION = """
    state = ?1 AND EXISTS (
        SELECT 1 FROM sightings JOIN photos ON photos.id = photo_id
        WHERE sightings.id = sighting_id AND coalesce(flight_id = ?2, 1)
            AND (sightings.state IN ('open', 'confirmed') OR ?1 = 'undone')
    )
"""


class JpegRepository:
    """JPEG files. They are in the database, so that a transaction covers them too."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def get_last_id(self) -> int:
        return self._connection.execute("SELECT max(id) FROM images").fetchall()[0][0] or 0

    def insert_image(self, image_id: int, jpeg: bytes) -> None:
        self._connection.execute("INSERT INTO images VALUES (?, ?)", (image_id, jpeg))

    def find_image(self, image_id: int | None) -> bytes | None:
        rows = self._connection.execute("SELECT jpeg FROM images WHERE id = ?", (image_id,))
        return next((jpeg for (jpeg,) in rows.fetchall()), None)


class SightingRepository(Table[SightingRow]):
    def list_sightings(self, **values: object) -> list[Sighting]:
        """Return the sightings whose fields equal `values`, in order of ID."""
        condition = " AND ".join(f"{column} IS ?" for column in values)
        source = f"{_SIGHTINGS_WITH_PHOTOS} WHERE {condition} ORDER BY id"
        return query_records(self._connection, Sighting, source, *values.values())

    def get_sighting(self, sighting_id: int) -> Sighting:
        [sighting] = self.list_sightings(id=sighting_id)
        return sighting


class LinkRepository(Table[LinkRow]):
    def list_defect_links(self, defect_id: str) -> list[LinkRow]:
        return self._query_rows(f"WHERE {_OF_DEFECT} ORDER BY id", defect_id)

    def list_links(
        self, state: str, flight_id: int | None, offset: int, limit: int | None
    ) -> list[LinkRow]:
        """Return a page of links, the least confident first."""
        clauses = f"WHERE {_LINK_CONDITION} ORDER BY confidence, id LIMIT ?3 OFFSET ?4"
        return self._query_rows(clauses, state, flight_id, -1 if limit is None else limit, offset)

    def count_links(self, state: str, flight_id: int | None) -> int:
        sql = f"SELECT count(*) FROM links WHERE {_LINK_CONDITION}"
        return int(self._connection.execute(sql, (state, flight_id)).fetchone()[0])


class CheckRepository(Table[CheckRow]):
    def list_defect_checks(self, defect_id: str) -> list[CheckRow]:
        return self._query_rows(f"WHERE {_OF_DEFECT} ORDER BY id", defect_id)


class DefectRepository(Table[DefectRow]):
    def list_merged_defects(self, survivor_ids: Collection[str]) -> list[DefectRow]:
        clauses = "WHERE merged_into IN (SELECT value FROM json_each(?))"
        return self._query_rows(clauses, json.dumps([*survivor_ids]))

    def allocate_id(self) -> str:
        """Return the next ID. No defect is ever deleted, so no ID is used twice."""
        last_id = self.get_last_id()
        return format_defect_id(int(last_id[1:]) + 1 if last_id else 1)


class AuditRepository(Table[AuditEntry]):
    def list_entries(
        self, defect_id: str | None, offset: int, limit: int | None
    ) -> list[AuditEntry]:
        """Return a page of the entries of one defect or of all, the newest first."""
        condition, parameters = ("defect_id = ?", [defect_id]) if defect_id else ("1", [])
        clauses = f"WHERE {condition} ORDER BY id DESC LIMIT ? OFFSET ?"
        return self._query_rows(clauses, *parameters, -1 if limit is None else limit, offset)


def format_defect_id(number: int) -> str:
    """Return an ID such as "D0000012", which spreadsheets parse as neither number nor date."""
    return f"D{number:07}"
