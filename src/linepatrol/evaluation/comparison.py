"""Model comparison: statistics over training seeds, and the significance of AP50 differences."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from linepatrol.evaluation.summary import EvaluationSummary


class SeedStatistics(NamedTuple):
    mean: float
    standard_deviation: float | None  # None for a single seed.

    @classmethod
    def from_values(cls, values: Sequence[float | None]) -> Self:
        """Summarize one value per seed. An undefined value (None) counts as 0."""
        samples = [value or 0.0 for value in values]
        return cls(
            mean=float(np.mean(samples)),
            standard_deviation=float(np.std(samples, ddof=1)) if len(samples) > 1 else None,
        )


class AP50Difference(NamedTuple):
    ap50: float
    margin_of_error: float | None  # None if either recipe has only one seed.

    @property
    def is_within_margin(self) -> bool:
        """Whether the difference may be noise. Also true if the margin is None or NaN."""
        return self.margin_of_error is None or not abs(self.ap50) > self.margin_of_error


class ModelCosts(NamedTuple):
    parameter_count: int
    file_bytes: int
    training_seconds: float
    training_samples: float
    photos_per_second: float


@dataclass(frozen=True, eq=False)
class ComparisonRow:
    """The results of one recipe, with a summary per seed, or of one predictions file."""

    name: str
    summaries: list[EvaluationSummary]
    photo_count: int
    costs: ModelCosts | None = None
    corrupted_ap50s: list[float] = field(default_factory=list)

    @property
    def is_single_run(self) -> bool:
        """Whether the row is a recipe with one seed, whose variance over seeds is unknown."""
        return self.costs is not None and len(self.summaries) == 1

    def compute_seed_statistics(self, metric_name: str) -> SeedStatistics:
        """Return the statistics of `metric_name`, a field of `Metrics` such as "ap50"."""
        return SeedStatistics.from_values(
            [getattr(summary.overall, metric_name) for summary in self.summaries]
        )

    def compute_ap50_difference(self, reference: ComparisonRow) -> AP50Difference:
        """Return this row's mean AP50 minus that of `reference`.

        The margin of error is two standard deviations. Its variance is that of the paired
        bootstrap over photos, plus that of each row over its seeds.
        """
        bootstrap, reference_bootstrap = (
            np.mean([summary.bootstrap_ap50 for summary in row.summaries], axis=0)
            for row in (self, reference)
        )
        ap50, reference_ap50 = (row.compute_seed_statistics("ap50") for row in (self, reference))
        if self.is_single_run or reference.is_single_run:
            return AP50Difference(ap50.mean - reference_ap50.mean, None)
        variance = np.nanvar(bootstrap - reference_bootstrap) + sum(
            (statistics.standard_deviation or 0) ** 2 for statistics in (ap50, reference_ap50)
        )
        return AP50Difference(ap50.mean - reference_ap50.mean, 2 * float(np.sqrt(variance)))
