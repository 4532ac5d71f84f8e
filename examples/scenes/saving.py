"""Writing of scenes to disk, as a Pascal VOC dataset or as a flight with EXIF metadata."""

from itertools import cycle
from xml.etree.ElementTree import Element, ElementTree, SubElement

from PIL import ExifTags, Image, ImageDraw

from scenes.tower import DEFECTS, render_scene

WATERMARK_TEXT = "RENDERED SCENE, NOT A PHOTO"
# The seed and defect of each photo. Dataset seeds start at 0, so no model is trained on these.
FLIGHT_SCENES = {
    "tower-1/RENDER_0001.jpg": (1_000_001, "broken"),
    "tower-1/RENDER_0002.jpg": (1_000_002, None),
    "tower-2/RENDER_0003.jpg": (1_000_003, "flashover"),
    "tower-2/RENDER_0004.jpg": (1_000_004, "nest"),
    "tower-3/RENDER_0005.jpg": (1_000_005, "missing_disc"),
    "tower-3/RENDER_0006.jpg": (1_000_006, None),
}


def write_dataset(output_directory, scene_count, size_wh=(960, 720), first_seed=0):
    """Write a Pascal VOC dataset whose scenes cycle through `DEFECTS` and a healthy scene."""
    for subdirectory in ("images", "annotations"):
        (output_directory / subdirectory).mkdir(parents=True, exist_ok=True)
    for index, defect in zip(range(scene_count), cycle([*DEFECTS, None])):
        scene = render_scene(first_seed + index, defect, size_wh)
        image_path = output_directory / f"images/scene-{index:03}.jpg"
        Image.fromarray(scene.pixels).save(image_path, quality=90)
        root = Element("annotation")
        for label, box in scene.labels:
            object_element = SubElement(root, "object")
            SubElement(object_element, "name").text = label
            box_element = SubElement(object_element, "bndbox")
            for tag, value in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True):
                SubElement(box_element, tag).text = f"{value:.1f}"
        ElementTree(root).write(output_directory / f"annotations/scene-{index:03}.xml")


def write_flight(output_directory):
    for index, (relative_path, (seed, defect)) in enumerate(FLIGHT_SCENES.items()):
        image = Image.fromarray(render_scene(seed, defect).pixels)
        ImageDraw.Draw(image).text((16, image.height - 36), WATERMARK_TEXT, font_size=22)
        (output_directory / relative_path).parent.mkdir(parents=True, exist_ok=True)
        image.save(output_directory / relative_path, quality=85, exif=_build_exif(index))


def _build_exif(index):
    """Return the EXIF of photo `index`: two photos per fictitious tower, about 340 m apart."""
    tower_index, photo_index = divmod(index, 2)
    exif = Image.Exif()
    exif[ExifTags.Base.ImageDescription] = WATERMARK_TEXT
    exif[ExifTags.Base.Software] = "linepatrol scene renderer"
    exif[ExifTags.IFD.Exif] = {
        ExifTags.Base.DateTimeOriginal: f"2026:06:01 10:{3 * tower_index:02}:{20 * photo_index:02}"
    }
    exif[ExifTags.IFD.GPSInfo] = {
        ExifTags.GPS.GPSLatitudeRef: "N",
        ExifTags.GPS.GPSLatitude: (34.0, 30.0, 10 + 6 * tower_index + 0.3 * photo_index),
        ExifTags.GPS.GPSLongitudeRef: "E",
        ExifTags.GPS.GPSLongitude: (114.0, 15.0, 10.0 + 11 * tower_index),
        ExifTags.GPS.GPSAltitude: 105.0,
    }
    return exif
