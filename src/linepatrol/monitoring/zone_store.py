"""`ZoneStore`: the zones that operators draw, edit, delete and undo, stored in zones.json."""

import hashlib
import logging
import secrets
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from linepatrol.monitoring.zones import CameraZones, NondegeneratePolygon, Polygon
from linepatrol.storage.run_store import lock_run
from linepatrol.utils.coded_errors import CodedError
from linepatrol.utils.config import StrictModel, format_validation_error
from linepatrol.utils.errors import FileError, RefusedError
from linepatrol.utils.filesystem import read_stat_signature, write_bytes_atomically
from linepatrol.utils.text import read_text

type ZoneKind = Literal["zone", "ignore"]
type Points = Sequence[Sequence[float]]

ZONES_FILE_NAME = "zones.json"

_MAX_FILE_SIZE_MB = 20
_MAX_UNDO_DEPTH = 20
_MAX_ZONE_COUNT = 100  # Per camera.

log = logging.getLogger(__name__)


class Zone(StrictModel):
    """A detection zone or an ignore mask."""

    id: str
    kind: ZoneKind
    points: Polygon | None  # None if it is deleted.
    version: int = 1  # Increases with every change, an undo included.
    undo_stack: list[Polygon | None] = []  # The earlier values of `points`, the latest last.


class _DrawnZones(StrictModel):
    zones: list[Zone] = []  # One with the ID of a configured zone replaces that zone.
    replaces_configured: bool = False  # Format 1 replaced all of a camera's configured zones.


class _ZonesFileFormat(StrictModel):
    model_config = ConfigDict(extra="ignore")
    format: Annotated[int, Field(ge=1, le=2)] = 1


class _ZonesFileV1(StrictModel):
    format: Literal[1] = 1
    cameras: dict[str, CameraZones] = {}


class _ZonesFile(StrictModel):
    format: Literal[2] = 2
    cameras: dict[str, _DrawnZones] = {}


class ZoneStore:
    """Combines the zones that cameras.toml gives, passed as `configured`, with the drawn ones.

    Several processes may use the file at once.
    """

    def __init__(self, run_directory: Path) -> None:
        self._path = run_directory / ZONES_FILE_NAME
        self._signature = read_stat_signature(self._path)
        self._drawn_by_camera = self._read_file()

    def list_zones(self, camera_name: str, configured: CameraZones) -> list[Zone]:
        """Return the zones, including the deleted ones, after reloading a changed file."""
        if (signature := read_stat_signature(self._path)) != self._signature:
            try:
                self._drawn_by_camera = self._read_file()
            except (FileError, OSError) as error:
                log.warning("%s The previous zones remain in effect.", error)
            self._signature = signature
        return _overlay_zones(self._drawn_by_camera.get(camera_name, _DrawnZones()), configured)

    def get_zones(self, camera_name: str, configured: CameraZones) -> CameraZones:
        """Return the polygons that are in effect."""
        zones = self.list_zones(camera_name, configured)
        return CameraZones(
            zones=[zone.points for zone in zones if zone.points and zone.kind == "zone"],
            ignore=[zone.points for zone in zones if zone.points and zone.kind == "ignore"],
        )

    def add_zone(self, camera_name: str, kind: ZoneKind, points: Points) -> Zone:
        if kind not in ("zone", "ignore"):
            raise RefusedError(f"Zone kind is {kind!r}. Pass 'zone' or 'ignore'.")
        zone = Zone(
            id=secrets.token_hex(8), kind=kind, points=_validate_points(points), undo_stack=[None]
        )
        return self._save_zone(camera_name, lambda _: zone)

    def edit_zone(
        self,
        camera_name: str,
        configured: CameraZones,
        zone_id: str,
        version: int,
        points: Points | None,
    ) -> Zone:
        """Replace the points of a zone that is at `version`. With `points` None, delete it."""
        polygon = None if points is None else _validate_points(points)

        def edit(drawn: _DrawnZones) -> Zone:
            zone = _get_current_zone(_overlay_zones(drawn, configured), zone_id, version)
            undo_stack = [*zone.undo_stack, zone.points][-_MAX_UNDO_DEPTH:]
            return _revise_zone(zone, polygon, undo_stack) if polygon != zone.points else zone

        return self._save_zone(camera_name, edit)

    def undo_zone(
        self, camera_name: str, configured: CameraZones, zone_id: str, version: int
    ) -> Zone:
        """Revert the latest addition, edit or deletion of a zone that is at `version`."""

        def undo(drawn: _DrawnZones) -> Zone:
            zone = _get_current_zone(_overlay_zones(drawn, configured), zone_id, version)
            if not zone.undo_stack:
                raise RefusedError(f"Zone '{zone_id}' has no change to undo. Choose another zone.")
            return _revise_zone(zone, zone.undo_stack[-1], zone.undo_stack[:-1])

        return self._save_zone(camera_name, undo)

    def _save_zone(self, camera_name: str, build_zone: Callable[[_DrawnZones], Zone]) -> Zone:
        with lock_run(self._path.parent, lock_name="zones"):
            drawn_by_camera = self._read_file()
            drawn = drawn_by_camera.get(camera_name, _DrawnZones())
            zone = build_zone(drawn)
            zones = [*({other.id: other for other in drawn.zones} | {zone.id: zone}).values()]
            if zone.points and sum(bool(other.points) for other in zones) > _MAX_ZONE_COUNT:
                raise RefusedError(
                    f"Camera '{camera_name}' has the maximum of {_MAX_ZONE_COUNT} zones. "
                    "Delete one first."
                )
            drawn_by_camera[camera_name] = drawn.model_copy(update={"zones": zones})
            content = _ZonesFile(cameras=drawn_by_camera).model_dump_json().encode()
            if len(content) > _MAX_FILE_SIZE_MB * 1e6:
                raise FileError(
                    self._path, f"File would exceed {_MAX_FILE_SIZE_MB} MB. Use fewer points."
                )
            write_bytes_atomically(self._path, content)
        self._drawn_by_camera = drawn_by_camera
        return zone

    def _read_file(self) -> dict[str, _DrawnZones]:
        if not self._path.exists():
            return {}
        text = read_text(self._path, _MAX_FILE_SIZE_MB)
        try:
            if _ZonesFileFormat.model_validate_json(text).format == 2:
                return dict(_ZonesFile.model_validate_json(text).cameras)
            return {
                name: _DrawnZones(zones=_identify_zones(zones), replaces_configured=True)
                for name, zones in _ZonesFileV1.model_validate_json(text).cameras.items()
            }
        except ValidationError as error:
            raise FileError(
                self._path,
                f"Invalid zones ({format_validation_error(error)}). Correct or remove the file.",
            ) from error


def _identify_zones(zones: CameraZones) -> list[Zone]:
    """Give each polygon an ID that depends only on its kind and points."""
    polygons_by_kind: dict[ZoneKind, list[Polygon]] = {"zone": zones.zones, "ignore": zones.ignore}
    return [
        Zone(
            id=hashlib.sha256(f"{kind}{points}".encode()).hexdigest()[:16], kind=kind, points=points
        )
        for kind, polygons in polygons_by_kind.items()
        for points in polygons
    ]


def _overlay_zones(drawn: _DrawnZones, configured: CameraZones) -> list[Zone]:
    base_zones = [] if drawn.replaces_configured else _identify_zones(configured)
    return [*{zone.id: zone for zone in (*base_zones, *drawn.zones)}.values()]


def _get_current_zone(zones: list[Zone], zone_id: str, version: int) -> Zone:
    zone = next((zone for zone in zones if zone.id == zone_id), None)
    if zone is None:
        raise CodedError("not_found", f"The camera has no zone '{zone_id}'. Reload its zones.")
    if zone.version != version:
        raise CodedError(
            "version_conflict",
            f"Zone '{zone_id}' is at version {zone.version}, expected {version}, because someone "
            "else has changed it. Reload the zones and repeat the change.",
        )
    return zone


def _revise_zone(zone: Zone, points: Polygon | None, undo_stack: list[Polygon | None]) -> Zone:
    changes = {"points": points, "version": zone.version + 1, "undo_stack": undo_stack}
    return zone.model_copy(update=changes)


def _validate_points(points: Points) -> Polygon:
    try:
        return TypeAdapter[Polygon](NondegeneratePolygon).validate_python(points)
    except ValidationError as error:
        cause = format_validation_error(error)
        fix = "" if ". " in cause else " Pass 3 to 200 [x, y] pairs from 0 to 1."
        raise RefusedError(f"Invalid zone: {cause}.{fix}") from error
