"""Two flights of the example line, and views of one image from slightly different positions."""

import cv2
import numpy as np
from PIL import Image
from PIL.ExifTags import IFD, Base

import linepatrol

TOWER_LIST = """line,tower,latitude,longitude,Asset ID,Status
East,1,34.5028,114.2528,007,in service
East,2,34.5045,114.2558,=1+1,in service
East,3,34.5061,114.2589,A-3,in service
"""
NEST_BOX = (290, 70, 660, 305)


def warp_image(pixels, degrees=4, zoom=1.06, gain=0.85):
    """Return the new view, and the affine matrix from `pixels` to it."""
    height, width = pixels.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, zoom)
    warped = cv2.warpAffine(pixels, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    return cv2.convertScaleAbs(warped, alpha=gain), matrix


def save_view(source_path, path, date="2026:06:01", painted_box=None, **warp_options):
    with Image.open(source_path) as image:
        pixels, exif = np.array(image), image.getexif()
    if painted_box:
        x0, y0, x1, y1 = painted_box
        pixels[y0:y1, x0:x1] = pixels[y0:y1, x1 + 5 : x1 + 6]
    exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = f"{date} 10:00:00"
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(warp_image(pixels, **warp_options)[0]).save(path, exif=exif, quality=92)


def inspect_flights(example_directory, directory):
    """Write the runs `june` and `september`.

    June has P1-1 and P2-1 (one broken disc), P3-1 flashover, P4-1 nest and P5-1 missing_disc.
    September has P1-1 broken and P2-1 flashover. Its nest is painted out, and tower 3 is left out.
    """
    sources = {int(path.stem[-1]): path for path in example_directory.rglob("*.jpg")}
    for name, number in {"1/a": 1, "2/c": 3, "2/d": 4, "3/e": 5}.items():
        path = directory / f"june-photos/tower-{name}.jpg"
        save_view(sources[number], path, degrees=0, zoom=1, gain=1)
    save_view(sources[1], directory / "june-photos/tower-1/b.jpg", degrees=-2, gain=1)
    for name, number in {"1/x": 1, "2/y": 3, "2/z": 4}.items():
        path = directory / f"september-photos/tower-{name}.jpg"
        save_view(sources[number], path, "2026:09:01", NEST_BOX if number == 4 else None, degrees=2)
    (directory / "towers.csv").write_text(TOWER_LIST)
    for name in ("june", "september"):
        photos = directory / f"{name}-photos"
        linepatrol.inspect(photos, directory / name, towers=directory / "towers.csv")


def get_statuses(register):
    return {defect.label: defect.status for defect in register.list_defects()}
