"""What teaching learns from each kind of review decision."""

from linepatrol import Review
from linepatrol.reviewing.teaching_examples import read_run_examples


def test_decisions_become_objects_negatives_and_ignore_regions(run_directory):
    review = Review(run_directory, "reviewer")
    review.add_class("kite", "hazard")
    review.draw(1, "kite", (10, 10, 60, 60))
    review.change("P4-1", state="rejected")
    review.change("P6-1", state="confirmed", label="broken")
    review.check_photo(2)

    source = read_run_examples(run_directory)

    drawn, checked, rejected, relabeled = source.examples
    assert ([*drawn.ground_truth.labels], drawn.annotated_classes) == (["kite"], {"kite"})
    assert {"broken", "insulator"} <= {*drawn.crowd_regions.labels}
    assert "nest" in checked.annotated_classes
    assert not {"kite", "insulator"} & checked.annotated_classes
    assert ([*rejected.rejected.labels], rejected.annotated_classes) == (["flashover"], set())
    assert [*relabeled.ground_truth.labels, *relabeled.rejected.labels] == [
        "broken",
        "missing_disc",
    ]
    assert {3, 5} <= {p.photo_number for p in source.unlabeled_photos if p.has_open_findings}
    assert source.class_metadata["kite"].role == "hazard"


def test_missing_photo_is_skipped_with_a_warning(run_directory, caplog):
    Review(run_directory, "reviewer").change("P1-1", state="confirmed")
    [example] = read_run_examples(run_directory).examples
    example.path.unlink()
    assert not read_run_examples(run_directory).examples
    assert "Skipped 1 reviewed photos" in caplog.text
