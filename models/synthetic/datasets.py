"""The synthetic datasets: their sources, and how each composes a scene."""

import logging
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from linepatrol import RefusedError
from linepatrol.data.annotations import LabeledPhoto
from linepatrol.data.manifest import DatasetManifest
from linepatrol.structures.class_metadata import read_class_metadata
from linepatrol.utils.concurrency import map_in_order
from synthetic.compositing import convert_hsv, draw_beam, draw_conductors
from synthetic.dataset_writer import SceneFile, write_dataset
from synthetic.distant_hazards import add_distant_hazards
from synthetic.foreign_objects import add_foreign_objects
from synthetic.insulators import add_distractor, add_insulators
from synthetic.night import convert_to_night
from synthetic.scene import Scene, load_scene
from synthetic.smoke import add_horizon_plumes
from synthetic.sources import SourcePhotos, read_dataset_terms
from synthetic.string_defects import add_string_defects

LONG_SIDE = 640
MAX_STRING_LONG_SIDE = 1024
MAX_ATTEMPT_COUNT = 200
HARDWARE_CLASSES, CORRIDOR_CLASSES = (
    frozenset(read_class_metadata(Path(__file__).parents[1] / model / "classes.toml"))
    for model in ("hardware", "corridor")
)

log = logging.getLogger(__name__)


def compose_insulator_scene(photo: LabeledPhoto, _: SourcePhotos, rng: Generator) -> Scene:
    scene = load_scene(photo, LONG_SIDE)
    if "insulator" not in scene.annotated_classes:
        scene = Scene(scene.pixels, annotated_classes={*HARDWARE_CLASSES})
        _vary_background(scene, rng)
    scene.annotated_classes |= {"broken", "flashover", "missing_disc", "foreign_object"}
    add_insulators(scene, rng)
    return scene


def _vary_background(scene: Scene, rng: Generator) -> None:
    if rng.random() < 0.25:  # A clear or overcast sky.
        sky_color = convert_hsv(rng.uniform(0.55, 0.62), rng.uniform(0, 0.7), rng.uniform(0.7, 1))
        scene.pixels = 0.9 * sky_color + 0.1 * cv2.blur(scene.pixels, (61, 61))
    elif rng.random() < 0.4:
        scene.pixels = cv2.GaussianBlur(scene.pixels, (0, 0), rng.uniform(1, 4))
    for _ in range(rng.integers(0, 6)):
        draw_beam(
            scene, rng.uniform(0, scene.size_wh), rng.uniform(0, 180), rng.uniform(3, 20), rng
        )
    for _ in range(rng.integers(0, 3)):
        add_distractor(scene, rng)


def compose_string_defect_scene(
    photo: LabeledPhoto, _: SourcePhotos, rng: Generator
) -> Scene | None:
    scene = load_scene(photo, min(max(photo.size_wh), MAX_STRING_LONG_SIDE))
    scene.annotated_classes |= {"broken", "missing_disc"}
    return scene if add_string_defects(scene, rng) else None


def compose_foreign_object_scene(photo: LabeledPhoto, _: SourcePhotos, rng: Generator) -> Scene:
    scene = load_scene(photo, LONG_SIDE)
    scene.annotated_classes |= CORRIDOR_CLASSES - {"bird"}
    add_foreign_objects(scene, rng)
    return scene


def compose_hazard_scene(photo: LabeledPhoto, sources: SourcePhotos, rng: Generator) -> Scene:
    scene = load_scene(photo, LONG_SIDE)
    is_aerial = (
        "insulator" in scene.annotated_classes
    )  # Drone photos show ground nearly everywhere.
    scene.annotated_classes |= CORRIDOR_CLASSES
    add_distant_hazards(scene, sources, scene.size_wh[1] * (0.2 if is_aerial else 0.55), rng)
    if rng.random() < 0.4:
        draw_conductors(scene, rng.uniform(0, scene.size_wh), rng)
    return scene


def compose_night_scene(photo: LabeledPhoto, sources: SourcePhotos, rng: Generator) -> Scene:
    scene = Scene(load_scene(photo, LONG_SIDE).pixels, annotated_classes={*CORRIDOR_CLASSES})
    convert_to_night(scene, sources, rng)
    return scene


def compose_plume_scene(photo: LabeledPhoto, _: SourcePhotos, rng: Generator) -> Scene | None:
    scene = load_scene(photo)
    if not scene.boxes:
        return None
    add_horizon_plumes(scene, rng)
    return scene


@dataclass(frozen=True)
class SyntheticDataset:
    name: str
    description: str
    compose_scene: Callable[[LabeledPhoto, SourcePhotos, Generator], Scene | None]
    image_count: int
    background_names: tuple[str, ...]  # A repeated name is sampled more often.
    cutout_names: tuple[str, ...] = ()
    jpeg_quality_range: tuple[int, int] = (60, 95)

    @property
    def source_names(self) -> list[str]:
        return sorted({*self.background_names, *self.cutout_names})

    def generate_files(
        self, sources: SourcePhotos, image_count: int, output_directory: Path
    ) -> None:
        manifest = DatasetManifest(
            source=f"{self.description} by linepatrol, using training photos of "
            + ", ".join(self.source_names),
            terms="; ".join(f"{name}: {read_dataset_terms(name)}" for name in self.source_names),
            synthetic=True,
        )
        files = map_in_order(partial(self.generate_scene, sources), range(image_count))
        write_dataset(files, manifest, output_directory)

    def generate_scene(self, sources: SourcePhotos, index: int) -> SceneFile:
        """Return scene `index`, which depends only on `sources` and the dataset's name."""
        rng = np.random.default_rng([zlib.crc32(self.name.encode()), index])
        for _ in range(MAX_ATTEMPT_COUNT):
            background_name = str(rng.choice(self.background_names))
            try:
                scene = self.compose_scene(sources.sample_photo(background_name, rng), sources, rng)
            except RefusedError:
                raise
            except (ValueError, IndexError, cv2.error) as error:  # A degenerate random shape.
                log.warning("Retrying image %d of '%s' after %r.", index, self.name, error)
                continue
            if scene:
                return SceneFile(
                    scene, background_name, index, int(rng.integers(*self.jpeg_quality_range))
                )
        raise RefusedError(
            f"Image {index} of '{self.name}' failed {MAX_ATTEMPT_COUNT} times. Check the photos "
            f"of {', '.join(self.source_names)}."
        )


_HAZARD_DESCRIPTION = "Cranes, machinery, flames and smoke composited"
_HAZARD_CUTOUT_NAMES = ("cranes", "flames", "machinery", "streets")

DATASETS = {
    dataset.name: dataset
    for dataset in (
        SyntheticDataset(
            "synthetic-insulators",
            "Insulators rendered",
            compose_insulator_scene,
            3200,
            (
                *("skies", "skies", "birds", "wild-birds", "wild-birds"),
                *("machinery", "flames", "fittings", "towers"),
            ),
        ),
        SyntheticDataset(
            "synthetic-string-defects",
            "Discs broken or removed",
            compose_string_defect_scene,
            300,
            ("defects", "defects", "fittings", "towers"),
        ),
        SyntheticDataset(
            "synthetic-foreign-objects",
            "Kites, film, balloons and branches drawn",
            compose_foreign_object_scene,
            1000,
            ("skies", "streets", "streets", "fittings", "towers", "poles"),
        ),
        SyntheticDataset(
            "synthetic-hazards",
            _HAZARD_DESCRIPTION,
            compose_hazard_scene,
            1400,
            ("streets", "streets", "fittings", "fittings", "towers", "skies"),
            _HAZARD_CUTOUT_NAMES,
        ),
        SyntheticDataset(
            "synthetic-nights",
            "Darkness, lamps and flames composited",
            compose_night_scene,
            400,
            ("streets", "streets", "streets", "fittings", "towers", "skies"),
            ("flames",),
        ),
        # The backgrounds of the last two are for non-commercial use only.
        SyntheticDataset(
            "synthetic-hazards-research",
            _HAZARD_DESCRIPTION,
            compose_hazard_scene,
            300,
            ("smoke",),
            _HAZARD_CUTOUT_NAMES,
        ),
        SyntheticDataset(
            "plumes",
            "Further plumes painted",
            compose_plume_scene,
            300,
            ("smoke",),
            jpeg_quality_range=(92, 93),
        ),
    )
}
