"""The result for one photo, and its JSON line."""

import json
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from linepatrol.structures.detections import DEFAULT_PLOT_SIDE_PX, Detections


@dataclass(frozen=True)
class InspectedPhoto:
    path: Path
    size_wh: tuple[int, int]
    detections: Detections

    def to_json(self, name: str | None = None) -> str:
        return format_json_line(name or self.path, self.size_wh, self.detections)

    def plot(self, *, max_side: int = DEFAULT_PLOT_SIDE_PX) -> Image.Image:
        return self.detections.plot(max_side=max_side)


@dataclass(frozen=True)
class UnreadPhoto:
    """An unreadable photo. It has no `detections`, so it cannot be mistaken for an empty result."""

    path: Path
    error: str

    def to_json(self, name: str | None = None) -> str:
        return json.dumps({"image": name or str(self.path), "error": self.error})


PhotoResult = InspectedPhoto | UnreadPhoto


def format_json_line(
    image: Path | str, size_wh: tuple[int, int], detections: Detections, **extra_fields: object
) -> str:
    line = {"image": str(image), "width": size_wh[0], "height": size_wh[1]}
    return json.dumps(line | {"detections": detections.to_records()} | extra_fields)
