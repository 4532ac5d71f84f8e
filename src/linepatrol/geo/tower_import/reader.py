"""Selection of a tower list's reader by its file suffix."""

from collections.abc import Callable
from pathlib import Path

from linepatrol.geo.tower_import.archives import open_archive
from linepatrol.geo.tower_import.columns import TowerRow
from linepatrol.geo.tower_import.csv_reader import parse_csv
from linepatrol.geo.tower_import.point_readers import parse_geojson, parse_kml
from linepatrol.geo.tower_import.xlsx_reader import read_xlsx
from linepatrol.utils.errors import FileError
from linepatrol.utils.text import decode_text, read_text, validate_file_size

_MAX_FILE_SIZE_MB = 50
_READERS: dict[str, Callable[[Path], list[TowerRow]]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), lambda path: parse_csv(_read_list_text(path), path)),
    **dict.fromkeys((".geojson", ".json"), lambda path: parse_geojson(_read_list_text(path), path)),
    **dict.fromkeys((".xlsx", ".xlsm"), read_xlsx),
    ".kml": lambda path: parse_kml([_read_list_text(path)], path),
    ".kmz": lambda path: parse_kml(_read_kmz_documents(path), path),
}

TOWER_LIST_SUFFIXES = frozenset(_READERS)


def read_tower_rows(path: Path) -> list[TowerRow]:
    if not path.is_file():
        raise FileError(path, "Cannot read the tower list: no such file. Check the path.")
    if (read_rows := _READERS.get(path.suffix.lower())) is None:
        raise FileError(
            path,
            f"Tower list format '{path.suffix}' is not supported. "
            "Save the list as CSV, XLSX, KML, KMZ or GeoJSON.",
        )
    validate_file_size(path, _MAX_FILE_SIZE_MB)
    return read_rows(path)


def _read_list_text(path: Path) -> str:
    return read_text(path, _MAX_FILE_SIZE_MB)


def _read_kmz_documents(path: Path) -> list[str]:
    """Read every KML file, because the main one may only link to the others."""
    with open_archive(path, "KMZ") as archive:
        return [
            decode_text(archive.read(name), path)
            for name in archive.namelist()
            if name.lower().endswith(".kml") and not name.startswith("__MACOSX/")
        ]
