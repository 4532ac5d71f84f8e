"""Towers, and the sites that replace them when there is no tower list."""

from dataclasses import dataclass, field
from typing import ClassVar

from linepatrol.geo.geodesy import GeoPosition


@dataclass(frozen=True, slots=True)
class Tower:
    line: str
    name: str
    position: GeoPosition | None
    # The list's other columns, such as an asset ID, by heading and in column order. They are not
    # compared, because a tower whose attributes were edited is the same tower.
    attributes: dict[str, str] = field(default_factory=dict, compare=False)

    def __str__(self) -> str:
        return f"{self.line} {self.name}".strip()


@dataclass(frozen=True)
class Site:
    """A group of photos that is inferred from their positions or their directory."""

    name: str
    position: GeoPosition | None  # The median camera position.
    line: ClassVar[str] = ""

    def __str__(self) -> str:
        return self.name.strip()
