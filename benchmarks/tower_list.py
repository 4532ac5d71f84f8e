"""Measure the time and peak memory of `report` with a long tower list.

python benchmarks/tower_list.py [--towers 100000] [--photos 600] [--format html,csv]

The photos are tiny, and each is at another tower.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import ExifTags, Image
from timing import LINEPATROL_EXECUTABLE, measure_process

import linepatrol

_TOWERS_PER_LINE = 500


def get_tower_position(index):
    line_index, tower_index = divmod(index, _TOWERS_PER_LINE)
    return 40 + 0.003 * tower_index, 10 + 0.02 * line_index


def write_tower_list(path, tower_count):
    rows = (
        f"Line {i // _TOWERS_PER_LINE},{i % _TOWERS_PER_LINE + 1},A-{i},{latitude},{longitude}\n"
        for i, (latitude, longitude) in enumerate(map(get_tower_position, range(tower_count)))
    )
    path.write_text("line,tower,asset,lat,lon\n" + "".join(rows), encoding="utf-8")


def write_flight(directory, photo_count):
    directory.mkdir()
    for index in range(photo_count):
        latitude, longitude = get_tower_position(index)
        exif = Image.Exif()
        exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (latitude, 0, 0), 3: "E", 4: (longitude, 0, 0)}
        Image.effect_noise((32, 32), 20).save(directory / f"{index}.jpg", exif=exif)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--towers", type=int, default=100_000)
    parser.add_argument("--photos", type=int, default=600)
    parser.add_argument("--format", help="The report formats. The default is all of them.")
    arguments = parser.parse_args()
    with TemporaryDirectory() as directory:
        flight, run, towers = (Path(directory, name) for name in ("flight", "run", "towers.csv"))
        write_flight(flight, arguments.photos)
        write_tower_list(towers, arguments.towers)
        linepatrol.inspect(flight, run, effort="fast")
        options = ["--format", arguments.format] if arguments.format else []
        seconds, peak_memory_mb = measure_process(
            LINEPATROL_EXECUTABLE, "report", run, "--towers", towers, *options
        )
    print(f"report with {arguments.towers} towers: {seconds:.0f} s, {peak_memory_mb:.0f} MB")


if __name__ == "__main__":
    main()
