import shutil

import linepatrol
from support.label_writers import write_text_file
from support.run_helpers import load_findings, read_html_text
from support.watch_helpers import NEST_DEFAULTS, read_events, watch_once, write_hourly_images


def test_events_can_be_reviewed_and_reported(tmp_path):
    for camera_name in ("T1", "T2"):
        write_hourly_images(tmp_path / "ftp" / camera_name, "N", start_hour=7)
    watch_once(tmp_path)
    run = tmp_path / "run"
    assert [finding.label for finding in load_findings(run).values()] == ["nest"] * 2
    linepatrol.Review(run, "a").change("P2-1", state="rejected")

    linepatrol.report(run)

    report_text = read_html_text(run / "report.html")
    assert "T1 Bird nest 2026-06-01 07:00:00 ongoing P1-1" in report_text
    assert "23 T1 Bird nest 1 " in report_text
    assert "T2" not in report_text


def test_pattern_discovers_200_cameras_with_individual_settings(tmp_path):
    write_hourly_images(tmp_path / "source", "N-")
    for index in range(200):
        directory = tmp_path / f"ftp/2026-06-01/cam-{index:03}"
        directory.mkdir(parents=True)
        shutil.copy(tmp_path / f"source/2026-06-01/0{int(index > 4)}0000.jpg", directory)
    # The first five cameras see the nest, and each of these settings suppresses one's event.
    overrides = [
        "zones = [[[0.9, 0.9], [1, 0.9], [1, 1]]]",
        "ignore = [[[0, 0], [1, 0], [1, 1], [0, 1]]]",
        "thresholds = {Nest = 0.99}",
        "dwell = 60",
    ]
    tables = "".join(f"[cameras.{index:03}]\n{line}\n" for index, line in enumerate(overrides))
    config_path, run = tmp_path / "cameras.toml", tmp_path / "run"
    write_text_file(config_path, f'discover = "ftp/*/cam-{{camera}}"\n{NEST_DEFAULTS}{tables}')

    linepatrol.watch(config_path, run, "hardware", once=True, effort="fast")

    assert [event["camera"] for event in read_events(run)] == ["004"]
    assert len([*(run / "camera-views").glob("*.jpg")]) == 200


def test_cli_reports_corrupt_image_and_model_limits(tmp_path, run_cli):
    write_hourly_images(tmp_path / "T1", "-")
    (tmp_path / "T1/truncated.jpg").write_bytes(b"\xff\xd8\xff")
    result = run_cli("watch", tmp_path / "T1", "--once", "--out", tmp_path / "T1/run")
    assert result.returncode == 1
    assert "truncated.jpg" in result.stderr
    assert "these classes: bird, crane, flame, foreign_object, machinery, smoke." in result.stderr
    assert "non-commercial" in result.stderr
    assert read_events(tmp_path / "T1/run")[-1]["label"] == "camera_unreadable"
