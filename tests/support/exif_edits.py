"""Editing a JPEG's metadata without re-encoding it, as a geotagging program does."""

from PIL import Image
from PIL.ExifTags import IFD


def edit_exif(path, tags=(), gps=()):
    with Image.open(path) as image:
        exif = image.getexif()
        exif[IFD.GPSInfo] = exif.get_ifd(IFD.GPSInfo) | dict(gps)
    edited_exif = Image.Exif()
    edited_exif.update({**exif, IFD.Exif: exif.get_ifd(IFD.Exif), **dict(tags)})
    content, payload = path.read_bytes(), edited_exif.tobytes()
    start = content.index(b"Exif\0\0") - 2
    end = start + int.from_bytes(content[start : start + 2])
    path.write_bytes(content[:start] + (len(payload) + 2).to_bytes(2) + payload + content[end:])
