"""Writers of small test datasets. `photos` maps a file stem to its (label, box) pairs."""

import json
from zlib import crc32

import numpy as np
from PIL import ExifTags, Image

from linepatrol.data.loader import open_dataset, read_dataset

WIDTH, HEIGHT = 200, 100
BOX = (10, 20, 60, 90)
NEST_LABELS = {"a": [("nest", BOX)]}


def write_text_file(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding=encoding)


def make_test_image(name, size_wh=(WIDTH, HEIGHT)):
    """Return a smooth random image that is seeded by `name`."""
    color_grid = np.random.default_rng(crc32(name.encode())).integers(
        40, 216, (12, 18, 3), np.uint8
    )
    return Image.fromarray(color_grid).resize(size_wh, Image.Resampling.BICUBIC)


def make_gps_exif(latitude, longitude):
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {
        ExifTags.GPS.GPSLatitudeRef: "N" if latitude >= 0 else "S",
        ExifTags.GPS.GPSLatitude: (0.0, 0.0, abs(latitude) * 3600),
        ExifTags.GPS.GPSLongitudeRef: "E" if longitude >= 0 else "W",
        ExifTags.GPS.GPSLongitude: (0.0, 0.0, abs(longitude) * 3600),
    }
    return exif


def make_numbered_labels(prefix, count, label):
    return {f"{prefix}{index:03}": [(label, BOX)] for index in range(count)}


def write_photos(directory, stems):
    directory.mkdir(parents=True, exist_ok=True)
    for stem in stems:
        make_test_image(f"{directory.parent.name}/{stem}").save(directory / f"{stem}.jpg")


def collect_labels(photos):
    return sorted({label for objects in photos.values() for label, _ in objects})


def write_voc(directory, photos, encoding="utf-8"):
    write_photos(directory / "JPEGImages", photos)
    for stem, objects in photos.items():
        items = "".join(
            f"<object><name>{label}</name><bndbox><xmin>{x0}</xmin><ymin>{y0}</ymin>"
            f"<xmax>{x1}</xmax><ymax>{y1}</ymax></bndbox></object>"
            for label, (x0, y0, x1, y1) in objects
        )
        size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
        text = f"<annotation><filename>old name.jpg</filename>{size}{items}</annotation>"
        write_text_file(directory / f"Annotations/{stem}.xml", text, encoding)


def write_yolo(directory, photos, encoding="utf-8"):
    write_photos(directory / "images", photos)
    names = collect_labels(photos)
    write_text_file(directory / "data.yaml", f"names: [{', '.join(names)}]", encoding)
    for stem, objects in photos.items():
        lines = [
            f"{names.index(label)} {(x0 + x1) / 2 / WIDTH} {(y0 + y1) / 2 / HEIGHT} "
            f"{(x1 - x0) / WIDTH} {(y1 - y0) / HEIGHT}"
            for label, (x0, y0, x1, y1) in objects
        ]
        write_text_file(directory / f"labels/{stem}.txt", "\n".join(lines), encoding)


def build_coco_content(photos):
    names = collect_labels(photos)
    return {
        "images": [{"id": i, "file_name": f"D:\\old\\{s}.jpg"} for i, s in enumerate(photos)],
        "categories": [{"id": 7 * i, "name": name} for i, name in enumerate(names)],
        "annotations": [
            {"image_id": i, "category_id": 7 * names.index(name), "bbox": [x, y, x1 - x, y1 - y]}
            for i, objects in enumerate(photos.values())
            for name, (x, y, x1, y1) in objects
        ],
    }


def write_coco(directory, photos, encoding="utf-8"):
    write_photos(directory / "images", photos)
    write_text_file(
        directory / "labels.json",
        json.dumps(build_coco_content(photos), ensure_ascii=False),
        encoding,
    )


def write_cvat(directory, photos, encoding="utf-8"):
    write_photos(directory / "images", photos)
    images = "".join(
        f'<image name="{stem}.jpg" width="{WIDTH}" height="{HEIGHT}">'
        + "".join(
            f'<box label="{label}" xtl="{x0}.00" ytl="{y0}" xbr="{x1}" ybr="{y1}"/>'
            for label, (x0, y0, x1, y1) in objects
        )
        + "</image>"
        for stem, objects in photos.items()
    )
    write_text_file(directory / "annotations.xml", f"<annotations>{images}</annotations>", encoding)


def write_labelme(directory, photos, encoding="utf-8"):
    write_photos(directory / "images", photos)
    for stem, objects in photos.items():
        shapes = [
            {"label": label, "points": [[x1, y0], [x0, y1]], "shape_type": "rectangle"}
            for label, (x0, y0, x1, y1) in objects
        ]
        content = {"imagePath": "..\\old\\name.jpg", "imageWidth": WIDTH, "imageHeight": HEIGHT}
        text = json.dumps(content | {"shapes": shapes}, ensure_ascii=False)
        write_text_file(directory / f"images/{stem}.json", text, encoding)


def replace_in_file(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    write_text_file(path, text.replace(old, new))


def read_labels_by_stem(dataset_path, **options):
    return {
        photo.path.stem: [(label, tuple(map(round, box))) for label, _, box in photo.ground_truth]
        for photo in open_dataset(dataset_path, **options).photos
    }


def read_splits_by_stem(dataset_path):
    return {photo.path.stem: photo.split for photo in open_dataset(dataset_path).photos}


def read_issue_kinds(dataset_path):
    return [issue.kind for issue in read_dataset(dataset_path).issues]


WRITERS = [write_voc, write_yolo, write_coco, write_cvat, write_labelme]
