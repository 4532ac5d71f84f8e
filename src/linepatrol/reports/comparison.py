"""The CSV table and the plot of a model comparison."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from linepatrol.evaluation.comparison import ComparisonRow, SeedStatistics
from linepatrol.media.annotators import FONT_PATH
from linepatrol.reports.writers.csv_writer import write_csv_rows

TABLE_FILENAME = "comparison.csv"
PLOT_FILENAME = "comparison.png"

_METRICS_BY_COLUMN = {"AP50": "ap50", "AP": "ap", "recall": "recall", "F1": "f1"}


def write_comparison(rows: Sequence[ComparisonRow], output_directory: Path) -> None:
    table = build_comparison_table(rows)
    write_csv_rows(output_directory / TABLE_FILENAME, table[0], (row.values() for row in table))
    _plot_comparison(rows).savefig(output_directory / PLOT_FILENAME, dpi=110)


def build_comparison_table(rows: Sequence[ComparisonRow]) -> list[dict[str, str | float]]:
    """Return the cells of each row by column. Metrics are in percent, and unknown values are ""."""
    table = [_build_table_row(row, reference=rows[0]) for row in rows]
    empty_cells = {column: "" for cells in table for column in cells}
    return [empty_cells | cells for cells in table]


def _build_table_row(row: ComparisonRow, reference: ComparisonRow) -> dict[str, str | float]:
    cells: dict[str, str | float] = {
        "name": row.name,
        "seeds": len(row.summaries),
        "photos": row.photo_count,
    }
    statistics = {
        column: row.compute_seed_statistics(metric) for column, metric in _METRICS_BY_COLUMN.items()
    }
    if row.corrupted_ap50s:
        statistics["corrupted AP50"] = SeedStatistics.from_values(row.corrupted_ap50s)
    for column, (mean, deviation) in statistics.items():
        cells |= {column: _to_percent(mean), f"{column} SD": _to_percent(deviation)}
    if costs := row.costs:
        cells |= {
            "M parameters": round(costs.parameter_count / 1e6, 2),
            "MB": round(costs.file_bytes / 1e6, 1),
            "training minutes": round(costs.training_seconds / 60, 1),
            "samples": round(costs.training_samples),
            "photos/s": round(costs.photos_per_second, 1),
        }
    if row is not reference:
        difference = row.compute_ap50_difference(reference)
        direction = "better" if difference.ap50 > 0 else "worse"
        verdict = "within the spread" if difference.is_within_margin else direction
        cells |= {
            "AP50 against first": _to_percent(difference.ap50),
            "spread": _to_percent(difference.margin_of_error),
            "verdict": "" if difference.margin_of_error is None else verdict,
        }
    return cells


def _to_percent(fraction: float | None) -> float | str:
    return "" if fraction is None else round(100 * fraction, 1)


def _plot_comparison(rows: Sequence[ComparisonRow]) -> Figure:
    figure = Figure(figsize=(12, 1.5 + 0.45 * len(rows)), layout="constrained")
    ap50_axes, difference_axes, speed_axes = figure.subplots(1, 3, sharey=True)
    for index, row in enumerate(rows):
        mean_ap50 = 100 * row.compute_seed_statistics("ap50").mean
        ap50_axes.barh(index, mean_ap50, height=0.6, color="lightsteelblue")
        seed_ap50s = [100 * (summary.overall.ap50 or 0) for summary in row.summaries]
        ap50_axes.plot(seed_ap50s, [index] * len(seed_ap50s), "o", color="navy", markersize=4)
        if row is not rows[0]:
            difference = row.compute_ap50_difference(rows[0])
            difference_axes.errorbar(
                100 * difference.ap50,
                index,
                xerr=difference.margin_of_error and 100 * difference.margin_of_error,
                fmt="o",
                color="grey" if difference.is_within_margin else "navy",
                capsize=4,
            )
        if row.costs:
            speed_axes.barh(index, row.costs.photos_per_second, height=0.6, color="lightsteelblue")
    names = [row.name for row in rows]
    ap50_axes.set_yticks(range(len(rows)), names, parse_math=False, font=FONT_PATH)
    ap50_axes.set(title="AP50, with a dot for each seed", xlim=0, ylim=(len(rows) - 0.4, -0.6))
    difference_axes.axvline(0, color="black", linewidth=0.8)
    difference_axes.set_title("AP50 against the first, with the spread")
    speed_axes.set_title("Photos per second")
    for axes in figure.axes:
        axes.grid(axis="x", alpha=0.3)
    return figure
