"""Measure linking on the real repeated views of one insulator string in `defects`.

    python benchmarks/register_views.py DIRECTORY_OF_DATASETS/defects SHEET.png [--split train]

The dataset does not say which photos or boxes belong together. Its repeated views have neighboring
numbers, so each run of such photos is treated as one tower, and its labelled defects are linked.
SHEET.png shows both close-ups of every link, to be judged by eye. As a control, photos with distant
numbers are put on one tower, where every link is wrong.
"""

import argparse
import re
from functools import partial
from itertools import batched, pairwise
from pathlib import Path

from markdown_table import print_header, print_row
from PIL import Image

from linepatrol.data.loader import open_dataset
from linepatrol.media.annotators import render_close_up, render_image_grid
from linepatrol.media.image_io import read_photo, resize_image
from linepatrol.register.linking import Node, NodeGroups, find_edges_within_flight
from linepatrol.register.matching import MatchPhoto, PhotoMatcher
from linepatrol.register.registration import REFERENCE_SIDE_PX, encode_reference_image
from linepatrol.utils.progress import ignore_progress

MAX_NUMBER_GAP = 2
CONTROL_PHOTOS_PER_TOWER = 5
CLOSE_UP_SIDE_PX = 150


def get_photo_number(photo):
    return int(re.search(r"\d+", photo.path.stem)[0])


def group_neighbors(photos):
    groups = [[photos[0]]]
    for previous, photo in pairwise(photos):
        if get_photo_number(photo) - get_photo_number(previous) > MAX_NUMBER_GAP:
            groups.append([])
        groups[-1].append(photo)
    return [group for group in groups if len(group) > 1]


def render_reference(path):
    return encode_reference_image(read_photo(path, REFERENCE_SIDE_PX))


def link_defects(towers):
    """Return the count of labelled defects, and the links. A node's key is its photo's path."""
    nodes = []
    for tower, photos in enumerate(towers):
        for photo in photos:
            load_reference = partial(render_reference, photo.path)
            match_photo = MatchPhoto(tower, photo.size_wh, [None] * 4, load_reference)
            nodes += [
                Node(str(photo.path), match_photo, box, frozenset([label]))
                for label, _, box in photo.ground_truth
                if label != "insulator"
            ]
    edges = find_edges_within_flight(PhotoMatcher(), nodes, set(nodes), ignore_progress)
    return len(nodes), NodeGroups([node] for node in nodes).select_edges(edges)


def save_sheet(links, path):
    images = {}
    for index, link in enumerate(sorted(links, key=lambda link: link.reference.key), start=1):
        for node in (link.reference, link.node):
            x0, y0, x1, y1 = node.box
            close_up = render_close_up(read_photo(Path(node.key)), (x0, y0, x1, y1), 360)
            caption = f"{index} {Path(node.key).stem.removeprefix('idd-')}"
            images[caption] = resize_image(close_up, (CLOSE_UP_SIDE_PX, CLOSE_UP_SIDE_PX))
    Image.fromarray(render_image_grid(images, 10)).save(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("sheet", type=Path)
    parser.add_argument("--split", choices=("train", "val"), default="val")
    arguments = parser.parse_args()

    photos = [p for p in open_dataset(arguments.dataset).photos if p.split == arguments.split]
    photos.sort(key=get_photo_number)
    stride = len(photos) // CONTROL_PHOTOS_PER_TOWER
    interleaved = [photo for start in range(stride) for photo in photos[start::stride]]
    control = [*batched(interleaved, CONTROL_PHOTOS_PER_TOWER, strict=False)]
    print_header("Photos on one tower", "Photos", "Defects", "Links", "Linked photo pairs")
    all_links = []
    for title, towers in (("Neighbors", group_neighbors(photos)), ("Control", control)):
        defect_count, links = link_defects(towers)
        pairs = {tuple(sorted(Path(n.key).stem for n in link[:2])) for link in links}
        print_row(title, sum(map(len, towers)), defect_count, len(links), len(pairs))
        all_links += links
    if all_links:
        save_sheet(all_links, arguments.sheet)


if __name__ == "__main__":
    main()
