"""Only completely reviewed photos are exported as labels."""

import pytest

import linepatrol
from linepatrol import RefusedError, Review
from linepatrol.data.loader import open_dataset


@pytest.fixture
def review(run_directory):
    return Review(run_directory, "a")


def test_labels_hold_reviewed_photos_without_rejected_boxes(run_directory):
    with pytest.raises(RefusedError, match="no fully reviewed photo"):
        linepatrol.report(run_directory, labels=run_directory / "set")
    review = Review(run_directory, "a")
    review.change("P1-1", state="rejected")
    review.change("P4-1", state="confirmed", label="broken", box=(5, 6, 50, 60))
    review.draw(5, "nest", (0, 0, 9, 9))  # Its other finding is still open.
    for photo_number in (1, 4, 5, 7):
        review.check_photo(photo_number)

    linepatrol.report(run_directory, formats=["csv"], labels=run_directory / "set")

    linepatrol.inspect(run_directory.parent / "flight", run_directory, "corridor")
    reexported = linepatrol.report(
        run_directory, formats=["csv"], labels=run_directory / "later"
    ).labels.photos[0]
    # The run keeps the first model's components. Nobody has checked the photo for smoke.
    assert reexported.annotated_classes & {"flashover", "insulator", "smoke"} == {
        "flashover",
        "insulator",
    }
    assert "insulator" in reexported.ground_truth.labels
    photos = open_dataset(run_directory / "set").photos
    defects = {
        p.path.stem[-1]: [*p.ground_truth[p.ground_truth.labels == "broken"]] for p in photos
    }
    assert defects == {"1": [], "3": [("broken", 1, (5, 6, 50, 60))], "6": []}
    assert all(
        "insulator" in p.ground_truth.labels and {"broken", "flashover"} < p.annotated_classes
        for p in photos
    )


def test_labels_omit_unchecked_photos_and_log_the_reasons(run_directory, review, caplog):
    review.change("P1-1", state="confirmed")
    with pytest.raises(RefusedError, match="3 not checked for missed defects"):
        linepatrol.report(run_directory, formats=["csv"], labels=run_directory / "labels")
    review.change("P4-1", state="confirmed")
    review.check_photo(4)
    review.check_photo(5)  # Its finding is undecided.

    labels = linepatrol.report(
        run_directory, formats=["csv"], labels=run_directory / "labels"
    ).labels

    assert [photo.path.stem for photo in labels.photos] == ["RENDER_0003"]
    assert "6 of 7 photos" in caplog.text
    assert "3 not checked for missed defects, 3 with undecided findings" in caplog.text
