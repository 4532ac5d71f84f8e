"""`inspect` reads a photo once, and takes its close-ups from the main image."""

import io
from pathlib import Path

from PIL import Image

import linepatrol
from support.mpf_files import embed_previews
from support.run_helpers import read_csv_rows


def encode(image):
    image.save(buffer := io.BytesIO(), "JPEG", quality=92)
    return buffer.getvalue()


def test_photo_is_read_once_and_close_ups_equal_those_of_a_later_report(
    flight_directory, run_directory, tmp_path, monkeypatch
):
    name = Path(read_csv_rows(run_directory / "findings.csv")[0]["photo"]).name
    with Image.open(next(flight_directory.rglob(name))) as image:
        height = round(960 * image.height / image.width)
        main_image, preview = image.resize((2880, 3 * height)), image.resize((960, height))
    path, out = tmp_path / "a.jpg", tmp_path / "out"
    path.write_bytes(embed_previews(encode(main_image), encode(preview)))
    read_paths, read_bytes = [], Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda p: read_paths.append(p) or read_bytes(p))

    linepatrol.inspect(path, out)

    assert read_paths.count(path) == 1
    close_ups = {p: p.read_bytes() for p in out.glob("report-pictures/*-close-*.jpg")}
    assert close_ups
    for close_up_path in close_ups:
        close_up_path.unlink()
    linepatrol.report(out)
    assert close_ups == {p: p.read_bytes() for p in close_ups}
