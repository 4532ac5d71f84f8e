"""How many examples of each class a run's review decisions give to teaching."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from linepatrol.reviewing.teaching_examples import is_negative_example
from linepatrol.storage.run_store import open_run
from linepatrol.structures.class_metadata import ClassMetadata


class ExampleCounts(NamedTuple):
    metadata: ClassMetadata
    photo_count: int  # The photos with a box.
    box_count: int
    rejected_count: int


def count_examples(run_directory: Path) -> dict[str, ExampleCounts]:
    """Return the counts of each class that has an example. No photo is read."""
    with open_run(run_directory) as run, run.open_copy() as store:
        classes = store.config.get_run_config().classes
        findings = [*store.findings.list_findings(), *store.findings.list_drawn_components()]
    boxes = [(f.label, f.photo_number) for f in findings if f.state == "confirmed"]
    box_counts = Counter(label for label, _ in boxes)
    photo_counts = Counter(label for label, _ in set(boxes))
    rejected_counts = Counter(
        f.by_model.label for f in findings if f.by_model and is_negative_example(f)
    )
    return {
        label: ExampleCounts(
            metadata, photo_counts[label], box_counts[label], rejected_counts[label]
        )
        for label, metadata in classes.items()
        if box_counts[label] or rejected_counts[label]
    }
