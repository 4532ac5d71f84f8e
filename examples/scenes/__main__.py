"""Run in `examples/` as `python -m scenes flight` or `python -m scenes DIR --labelled 60`."""

import argparse
from pathlib import Path

from scenes import write_dataset, write_flight

parser = argparse.ArgumentParser(description="Render the example flight, or a labelled dataset.")
parser.add_argument("output_directory", type=Path)
parser.add_argument("--labelled", type=int, metavar="N", help="write a VOC dataset of N scenes")
arguments = parser.parse_args()
if arguments.labelled:
    write_dataset(arguments.output_directory, arguments.labelled)
else:
    write_flight(arguments.output_directory)
