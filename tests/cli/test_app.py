"""The `detect` command."""

import json

BROKEN_DISC_PHOTO = "tower-1/RENDER_0001.jpg"


def test_command_keeps_order_and_continues_after_unreadable_photo(
    run_cli, flight_directory, tmp_path
):
    (tmp_path / "truncated.jpg").write_bytes(
        (flight_directory / BROKEN_DISC_PHOTO).read_bytes()[:90_000]
    )
    paths = [
        flight_directory / "tower-3/RENDER_0006.jpg",
        tmp_path / "truncated.jpg",
        flight_directory / BROKEN_DISC_PHOTO,
    ]

    process = run_cli("detect", *paths, "--effort", "fast", "--min-score", "0.05")

    first, truncated, last = lines = [json.loads(line) for line in process.stdout.splitlines()]
    assert [line["image"] for line in lines] == [str(path) for path in paths]
    assert set(truncated) == {"image", "error"}
    assert (first["width"], first["height"]) == (1600, 1200)
    broken = next(item for item in last["detections"] if item["label"] == "broken")
    assert set(last["detections"][broken["component"]]) == {"label", "score", "box"}
    assert last["detections"][broken["component"]]["label"] == "insulator"
    assert process.returncode == 1
    assert "truncated.jpg" in process.stderr
