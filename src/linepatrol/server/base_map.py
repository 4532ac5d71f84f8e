"""`BaseMap`: raster tiles from a local MBTiles file."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from markupsafe import Markup

from linepatrol.utils.errors import RefusedError

_MEDIA_TYPES = {"png": "image/png", "jpg": "image/jpeg", "jpeg": "image/jpeg", "webp": "image/webp"}


class BaseMap:
    def __init__(self, path: Path) -> None:
        self._path = path
        metadata = dict(self._query_rows("SELECT name, value FROM metadata"))
        # Separate subqueries let SQLite read both from the index.
        [(self.min_zoom, self.max_zoom)] = self._query_rows(
            "SELECT (SELECT min(zoom_level) FROM tiles), (SELECT max(zoom_level) FROM tiles)"
        )
        tile_format = str(metadata.get("format", "png")).lower().removeprefix("image/")
        if tile_format not in _MEDIA_TYPES or self.min_zoom is None:
            content = "no tiles" if self.min_zoom is None else f"tiles in format '{tile_format}'"
            raise RefusedError(
                f"Base map '{path}' has {content}. Pass a file with PNG, JPEG or WebP tiles."
            )
        self.media_type = _MEDIA_TYPES[tile_format]
        self.attribution = Markup(metadata.get("attribution") or "").striptags()

    def read_tile(self, zoom: int, column: int, row: int) -> bytes | None:
        """Return the tile at XYZ coordinates, whose rows count from the north, not the south."""
        rows = self._query_rows(
            "SELECT tile_data FROM tiles WHERE (zoom_level, tile_column, tile_row) = (?, ?, ?)",
            *(zoom, column, 2**zoom - 1 - row),
        )
        return rows[0][0] if rows else None

    def _query_rows(self, sql: str, *parameters: int) -> list[Any]:
        uri = f"{self._path.absolute().as_uri()}?immutable=1&mode=ro"
        try:
            with closing(sqlite3.connect(uri, uri=True)) as connection:
                return connection.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise RefusedError(
                f"Cannot read base map '{self._path}': {error}. Pass an MBTiles file."
            ) from error
