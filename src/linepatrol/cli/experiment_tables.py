"""Terminal tables of `compare` and `search-scales`. This module requires the `train` extra."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from linepatrol.cli.tables import format_metric, print_table
from linepatrol.evaluation.comparison import ComparisonRow
from linepatrol.reports.comparison import PLOT_FILENAME, TABLE_FILENAME, build_comparison_table
from linepatrol.workflows.search_scales import ScaleSearchResult

_COLUMN_GROUPS = (
    ("AP50", "AP", "recall", "F1", "corrupted AP50"),
    ("M parameters", "MB", "training minutes", "samples", "photos/s"),
)


def print_comparison(comparison: Sequence[ComparisonRow], output_directory: Path) -> None:
    reference, *other_rows = rows = build_comparison_table(comparison)
    for column_group in _COLUMN_GROUPS:
        if columns := [column for column in column_group if column in reference]:
            print_table(
                ("", *columns),
                ([_format_cell(row, column) for column in ("name", *columns)] for row in rows),
            )
            print()
    for row in other_rows:
        difference = (
            f"{row['name']} against {reference['name']}: {row['AP50 against first']:+} AP50"
        )
        if row["verdict"]:
            print(f"{difference} with a spread of {row['spread']}, so {row['verdict']}.")
        else:
            print(f"{difference}. One seed gives no verdict: pass --seeds 3.")
    print(f"Table: {output_directory / TABLE_FILENAME}\nPlot: {output_directory / PLOT_FILENAME}")


def print_scale_search(search: ScaleSearchResult) -> None:
    stages = {"components": search.components, "defects": search.defects}
    print_table(
        ("stage", "scale", "calibration AP50", "target"),
        (
            (
                name,
                f"D{trial.scale}",
                format_metric(trial.calibration_ap50),
                format_metric(stage.target_ap50),
            )
            for name, stage in stages.items()
            for trial in stage.trials
        ),
    )
    for name, stage in stages.items():
        outcome = "met the target" if stage.has_met_target else "was best, but missed the target"
        print(f"For {name}, D{stage.best_trial.scale} {outcome}.")
    print(
        f"Both models, on whole validation photos: AP50 {format_metric(search.validation_ap50)}.\n"
        f"Run them with: --effort fast --model {search.components.best_trial.model.parent} "
        f"--defect-model {search.defects.best_trial.model.parent}"
    )


def _format_cell(row: Mapping[str, str | float], column: str) -> str:
    deviation = row.get(f"{column} SD", "")
    return str(row[column]) if deviation == "" else f"{row[column]} ± {deviation}"
