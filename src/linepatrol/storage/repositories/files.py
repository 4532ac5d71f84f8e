"""Storage of file state: the input files and the written reports."""

import os
from collections.abc import Iterable
from pathlib import Path

from linepatrol.storage.records import FileRecord
from linepatrol.storage.repositories.base import Repository


class FileRepository(Repository):
    def list_files(self) -> list[FileRecord]:
        rows = self._execute_sql("SELECT * FROM files ORDER BY rowid")
        return [FileRecord._make((*map(decode_path, row[:2]), *row[2:])) for row in rows]

    def replace_files(self, files: Iterable[FileRecord]) -> None:
        self._execute_sql("DELETE FROM files")
        rows = ((*map(os.fsencode, file[:2]), *file[2:]) for file in files)
        self._connection.executemany("INSERT INTO files VALUES (?, ?, ?, ?, ?)", rows)

    def set_file_result(self, absolute_path: Path, digest: str | None, error: str | None) -> None:
        sql = "UPDATE files SET digest = ?, error = ? WHERE absolute_path = ?"
        self._execute_sql(sql, digest, error, os.fsencode(absolute_path))


class ReportRepository(Repository):
    """The digests of the written reports distinguish them from files that a user edited."""

    def list_reports(self) -> list[tuple[str, str, str]]:
        """Return the file name, digest and format of each report."""
        return self._execute_sql("SELECT filename, digest, format FROM reports")

    def add_report(self, filename: str, digest: str, report_format: str) -> None:
        self._execute_sql("INSERT INTO reports VALUES (?, ?, ?)", filename, digest, report_format)

    def delete_report_records(self, filename: str, excluded_digest: str) -> None:
        sql = "DELETE FROM reports WHERE filename = ? AND digest != ?"
        self._execute_sql(sql, filename, excluded_digest)


def decode_path(encoded_path: bytes) -> Path:
    return Path(os.fsdecode(encoded_path))
