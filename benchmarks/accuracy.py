"""Print the accuracy tables of the bundled models on the validation splits of the real datasets.

python benchmarks/accuracy.py DIRECTORY_OF_DATASETS
"""

import argparse
from pathlib import Path
from statistics import mean

from markdown_table import print_header, print_row

import linepatrol
from linepatrol.data.loader import open_dataset
from linepatrol.evaluation.evaluator import predict_readable_photos
from linepatrol.evaluation.summary import compute_mean_ap50
from linepatrol.inference.config import EFFORTS

FITTING_CLASSES = ("insulator", "damper", "spacer", "grading_ring", "shielding_ring", "nest")
# The classes to evaluate, by dataset name. An empty tuple selects all classes.
HARDWARE_DATASETS = {"defects": (), "fittings": FITTING_CLASSES}
CORRIDOR_DATASETS = {"smoke": (), "birds": (), "machinery": (), "distant-birds": ()}


def format_percentage(fraction):
    return f"{100 * fraction:.1f}"


def evaluate_datasets(root_directory, datasets, model, effort):
    """Yield a table cell for each dataset: AP50, its 95% confidence interval, and AP."""
    for name, classes in datasets.items():
        evaluation = linepatrol.evaluate(root_directory / name, model, effort=effort, only=classes)
        metrics = evaluation.summary.overall
        lower, upper = (round(100 * bound) for bound in metrics.ap50_interval)
        ap50, ap = map(format_percentage, (metrics.ap50, metrics.ap))
        yield f"{ap50} ({lower} to {upper}) / {ap}"


def compute_distant_damper_ap50(root_directory, model, effort):
    """Return the damper AP50 on the DVDI photos, in which dampers are small."""
    dataset = open_dataset(root_directory / "fittings")
    photos = [p for p in dataset.photos if p.split == "val" and p.path.match("dvdi-*")]
    detections = predict_readable_photos(linepatrol.load(model, effort=effort).pipeline, photos)
    return compute_mean_ap50(photos, detections, ["damper"])


def print_hardware_table(root_directory, model):
    print_header("Effort", *HARDWARE_DATASETS, "dampers in dvdi-*")
    for effort in EFFORTS:
        cells = evaluate_datasets(root_directory, HARDWARE_DATASETS, model, effort)
        damper_ap50 = compute_distant_damper_ap50(root_directory, model, effort)
        print_row(effort, *cells, format_percentage(damper_ap50))


def print_corridor_table(root_directory, model):
    print_header("Effort", *CORRIDOR_DATASETS)
    for effort in EFFORTS:
        print_row(effort, *evaluate_datasets(root_directory, CORRIDOR_DATASETS, model, effort))


def print_corruption_table(root_directory, datasets, model):
    print_header("Dataset", "Clean AP50", "Mean corrupted AP50", "Retained", "Worst corruptions")
    for name, classes in datasets.items():
        result = linepatrol.evaluate(root_directory / name, model, only=classes, corruptions=True)
        clean_ap50, ap50_by_corruption = result.summary.overall.ap50, result.ap50_by_corruption
        mean_ap50 = mean(ap50_by_corruption.values())
        worst_corruptions = sorted(ap50_by_corruption.items(), key=lambda item: item[1])[:2]
        print_row(
            name,
            format_percentage(clean_ap50),
            format_percentage(mean_ap50),
            f"{mean_ap50 / clean_ap50:.0%}",
            ", ".join(f"{kind} {format_percentage(ap50)}" for kind, ap50 in worst_corruptions),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets_directory", type=Path, help="one subdirectory for each dataset")
    parser.add_argument("--hardware", default="hardware", metavar="MODEL")
    parser.add_argument("--corridor", default="corridor", metavar="MODEL")
    arguments = parser.parse_args()
    print_hardware_table(arguments.datasets_directory, arguments.hardware)
    print_corruption_table(arguments.datasets_directory, HARDWARE_DATASETS, arguments.hardware)
    print_corridor_table(arguments.datasets_directory, arguments.corridor)
    print_corruption_table(arguments.datasets_directory, CORRIDOR_DATASETS, arguments.corridor)
