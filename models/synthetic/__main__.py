"""Generate synthetic datasets from the real ones in DATA, each into DATA/NAME."""

import argparse
import sys
from pathlib import Path

from linepatrol import RefusedError
from linepatrol.utils.filesystem import require_empty_directory
from synthetic.datasets import DATASETS
from synthetic.sources import SourcePhotos


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m synthetic", description=__doc__)
    parser.add_argument("data_directory", type=Path, metavar="DATA")
    parser.add_argument("names", nargs="*", choices=DATASETS, help="The default is all of them.")
    parser.add_argument("--images", type=int, metavar="N", help="The size of each dataset.")
    options = parser.parse_args()
    if options.images is not None and options.images < 1:
        parser.error(f"--images is {options.images}. Pass 1 or more.")
    datasets = [DATASETS[name] for name in options.names or DATASETS]
    for dataset in datasets:
        require_empty_directory(options.data_directory / dataset.name)
    source_names = {name for dataset in datasets for name in dataset.source_names}
    sources = SourcePhotos.load(options.data_directory, source_names)
    for dataset in datasets:
        output_directory = options.data_directory / dataset.name
        dataset.generate_files(sources, options.images or dataset.image_count, output_directory)
        print(output_directory)


if __name__ == "__main__":
    try:
        main()
    except RefusedError as error:
        sys.exit(str(error))
