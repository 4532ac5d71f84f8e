"""evaluation.html: metrics, precision-recall curves, the confusion matrix and the errors."""

from collections.abc import Mapping
from pathlib import Path

from linepatrol.evaluation.scope import OMISSION_DESCRIPTIONS, EvaluationScope
from linepatrol.evaluation.summary import EvaluationSummary
from linepatrol.reports.error_gallery import MAX_CLOSE_UP_COUNT, build_error_galleries
from linepatrol.reports.templating import write_page

EVALUATION_PAGE_FILENAME = "evaluation.html"


def write_evaluation_page(
    summary: EvaluationSummary,
    scope: EvaluationScope,
    ap50_by_corruption: Mapping[str, float | None],
    caption: str,
    output_directory: Path,
) -> None:
    errors = summary.error_analysis
    labels = {label for pair in errors.confusion_matrix for label in pair if label is not None}
    output_directory.mkdir(parents=True, exist_ok=True)
    write_page(
        output_directory / EVALUATION_PAGE_FILENAME,
        summary=summary,
        scope=scope,
        omission_descriptions=OMISSION_DESCRIPTIONS,
        ap50_by_corruption=ap50_by_corruption,
        caption=caption,
        confusion_labels=[*sorted(labels), None],
        galleries=build_error_galleries(errors),
        max_close_up_count=MAX_CLOSE_UP_COUNT,
    )
