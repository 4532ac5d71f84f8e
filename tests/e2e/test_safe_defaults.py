"""Default settings give no wrong result and lose nothing.

These regression tests use only the CLI, the documented Python API and the written reports, so
they also run against an earlier release: put its `src` directory on `PYTHONPATH`.
"""

import csv
import json
import re
import shutil
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import product
from pathlib import Path

import av
import numpy as np
import onnx
import pytest
from PIL import Image
from PIL.ExifTags import GPS, Base

import linepatrol
from linepatrol import RefusedError, Review
from support.exif_edits import edit_exif

STORED_RUNS = Path(__file__).parents[1] / "fixtures" / "runs"
CARD_KEY = "linepatrol_card"
CONSTANT_GRAPH = """
<ir_version: 10, opset_import: ["" : 18]>
constant (uint8[1, height, width, 3] image) => (float[1, n, 4] boxes, float[1, n, c] scores)
<float zero = {0}> {
    pixels = Cast<to = 1>(image)
    maximum = ReduceMax<keepdims = 0>(pixels)
    offset = Mul(maximum, zero)
    boxes = Add(constant_boxes, offset)
    scores = Add(constant_scores, offset)
}
"""
INSULATOR = ("insulator", 0.9, (80, 20, 220, 400))
UPPER_DISC, LOWER_DISC = (100, 100, 200, 140), (100, 140, 200, 180)


def write_constant_model(path, detections, **card_changes):
    """Write a model with the `hardware` card that always outputs these (label, score, box) rows."""
    bundled = onnx.load(Path(linepatrol.__file__).with_name("bundled") / "hardware.onnx")
    card = json.loads({entry.key: entry.value for entry in bundled.metadata_props}[CARD_KEY])
    card["format"] = 1  # Without the hashes, a card identifies its training data by name.
    card.pop("photo_history", None)
    outputs = {
        "constant_boxes": [box for _, _, box in detections],
        "constant_scores": [
            [score * (entry["name"] == label) for entry in card["classes"]]
            for label, score, _ in detections
        ],
    }
    model = onnx.parser.parse_model(CONSTANT_GRAPH)
    for name, rows in outputs.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32([rows]), name))
    onnx.helper.set_model_props(model, {CARD_KEY: json.dumps(card | card_changes)})
    onnx.save(model, path)
    return path


def make_random_image(seed):
    pixels = np.random.default_rng(seed).integers(0, 256, (30, 40, 3), np.uint8)
    return Image.fromarray(pixels).resize((640, 480))


def write_video(path, image):
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", rate=4)
        stream.codec_context.width, stream.codec_context.height = image.size
        for frame in (*map(av.VideoFrame.from_image, [image] * 2), None):
            container.mux(stream.encode(frame))


def write_dataset(directory, labels, photo_count=20):
    """Write `photo-N.jpg` files and LabelMe annotations with one box for each of `labels`."""
    directory.mkdir()
    shapes = [
        {"label": label, "shape_type": "rectangle", "points": [[100, 100], [300, 200]]}
        for label in labels
    ]
    for index in range(photo_count):
        path = directory / f"photo-{index}.jpg"
        make_random_image(index).save(path)
        annotation = {"imagePath": path.name, "imageWidth": 640, "imageHeight": 480}
        path.with_suffix(".json").write_text(json.dumps(annotation | {"shapes": shapes}))


def inspect_constant_detections(directory, detections, tower_count=1):
    """Inspect one photo of each tower, and return the run directory."""
    for index in range(tower_count):
        tower_directory = directory / "flight" / f"tower-{index}"
        tower_directory.mkdir(parents=True)
        make_random_image(index).save(tower_directory / "photo.jpg")
    model = write_constant_model(directory / "model.onnx", detections)
    linepatrol.inspect(directory / "flight", directory / "run", model, effort="fast")
    return directory / "run"


def make_nest_grid(column_count, row_count):
    """Return disjoint detections within a 640x480 image."""
    cells = product(range(0, 32 * column_count, 32), range(0, 32 * row_count, 32))
    return [("nest", 0.9, (x + 4, y + 4, x + 28, y + 28)) for x, y in cells]


def read_findings(run, *columns):
    """Return `columns` of each row of findings.csv, by finding number."""
    with (run / "findings.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["finding"]: tuple(map(row.get, columns)) for row in csv.DictReader(file)}


def report_findings(run, *columns):
    linepatrol.report(run, formats=["csv"])
    return read_findings(run, *columns)


@pytest.fixture(scope="module")
def inspect_with_one_defect(tmp_path_factory):
    """`inspect` with a model that detects one broken disc in every photo."""
    path = tmp_path_factory.mktemp("model") / "model.onnx"
    write_constant_model(path, [INSULATOR, ("broken", 0.6, UPPER_DISC)])
    return partial(linepatrol.inspect, model=path, effort="fast")


class TestOneFindingPerDefect:
    def test_several_boxes_on_one_disc_do_not_raise_the_grade(self, tmp_path):
        boxes = [UPPER_DISC, LOWER_DISC, (110, 105, 140, 135), (160, 145, 190, 175)]
        detections = [("broken", 0.6 - index / 10, box) for index, box in enumerate(boxes)]
        run = inspect_constant_detections(tmp_path, [INSULATOR, *detections])
        assert [*read_findings(run, "label", "grade").values()] == [("broken", "serious")] * 2

    def test_one_mark_is_not_both_broken_and_flashover(self, tmp_path):
        detections = [INSULATOR, ("broken", 0.6, UPPER_DISC), ("flashover", 0.5, UPPER_DISC)]
        run = inspect_constant_detections(tmp_path, detections)
        assert read_findings(run, "label") == {"P1-1": ("broken",)}

    def test_real_photo_of_two_broken_discs_has_two_findings(
        self, inspect_two_broken_discs, tmp_path
    ):
        inspect_two_broken_discs(tmp_path)
        assert [*read_findings(tmp_path, "label", "grade").values()] == [("broken", "serious")] * 2


class TestReinspection:
    @pytest.fixture
    def flights(self, flight_directory, tmp_path):
        """Two directories, each with one photo of a different tower."""
        directories = [tmp_path / "first", tmp_path / "second"]
        photo_paths = [
            flight_directory / "tower-1/RENDER_0001.jpg",
            flight_directory / "tower-3/RENDER_0005.jpg",
        ]
        for directory, photo_path in zip(directories, photo_paths, strict=True):
            directory.mkdir()
            shutil.copy(photo_path, directory)
        return directories

    def test_metadata_edit_keeps_the_photo_and_updates_its_position(
        self, inspect_with_one_defect, flights, tmp_path
    ):
        run = tmp_path / "run"
        inspect_with_one_defect(flights, run)
        Review(run, "reviewer").change("P1-1", state="rejected")
        for path in tmp_path.glob("*/RENDER_*.jpg"):
            edit_exif(
                path, {Base.ImageDescription: "caption"}, {GPS.GPSLatitude: (35.0, 30.0, 0.0)}
            )

        inspect_with_one_defect(flights, run)

        latitudes = {number: float(*row) for number, row in read_findings(run, "latitude").items()}
        assert latitudes == {"P2-1": 35.5}

    def test_second_tower_list_keeps_the_towers_of_the_first_flight(
        self, inspect_with_one_defect, flights, tmp_path
    ):
        tower_rows = ["East,1,34.502778,114.252778", "West,3,34.506111,114.258889"]
        for directory, row in zip(flights, tower_rows, strict=True):
            tower_list = directory.with_suffix(".csv")
            tower_list.write_text(f"line,tower,latitude,longitude\n{row}\n")
            inspect_with_one_defect(directory, tmp_path / "run", towers=tower_list)

        expected = {"P1-1": ("East", "1"), "P2-1": ("West", "3")}
        assert read_findings(tmp_path / "run", "line", "tower") == expected

    def test_another_model_keeps_findings_of_classes_that_it_lacks(
        self, inspect_with_one_defect, flights, tmp_path
    ):
        inspect_with_one_defect(flights[0], tmp_path / "run")
        linepatrol.inspect(flights[0], tmp_path / "run", "corridor", effort="fast")
        assert read_findings(tmp_path / "run", "label", "state").get("P1-1") == ("broken", "open")

    def test_overwritten_video_keeps_its_findings(self, inspect_with_one_defect, tmp_path):
        (tmp_path / "card").mkdir()
        for seed in range(2):
            write_video(tmp_path / "card/DJI_0001.MP4", make_random_image(seed))
            inspect_with_one_defect(tmp_path / "card", tmp_path / "run")
        assert [*read_findings(tmp_path / "run", "label").values()] == [("broken",)] * 2

    def test_unrelated_flights_do_not_share_the_default_run(
        self, inspect_with_one_defect, flights, tmp_path, monkeypatch
    ):
        monkeypatch.chdir(tmp_path)
        runs = [inspect_with_one_defect(directory).reports[0].parent for directory in flights]
        assert [len(read_findings(run)) for run in runs] == [1, 1]


class TestReviewDecisions:
    """P1-1 and P3-1 are sightings of one broken disc, and P4-1 is on another tower."""

    @pytest.fixture
    def review(self, run_directory):
        return Review(run_directory, "reviewer")

    def test_grade_and_note_of_a_merged_sighting_are_reported(self, run_directory, review):
        review.merge("P1-1", ["P3-1"])
        review.change("P3-1", grade="critical", note="cracked")
        assert report_findings(run_directory, "grade", "note")["P1-1"] == ("critical", "cracked")

    def test_confirmed_sighting_of_a_rejected_defect_is_reported(self, run_directory, review):
        review.merge("P1-1", ["P3-1"])
        review.change("P1-1", state="rejected")
        review.change("P3-1", state="confirmed")
        assert ("tower-1", "confirmed") in report_findings(run_directory, "tower", "state").values()

    def test_merge_across_towers_is_refused(self, review):
        review.change("P4-1", label="broken")
        with pytest.raises(RefusedError):
            review.merge("P1-1", ["P4-1"])

    def test_merge_across_phases_is_refused(self, review):
        review.change("P1-1", phase="A")
        review.change("P3-1", phase="B")
        with pytest.raises(RefusedError):
            review.merge("P1-1", ["P3-1"])

    def test_separate_leaves_no_copied_grade_or_note(self, run_directory, review):
        review.change("P3-1", grade="critical", note="cracked")
        review.merge("P1-1", ["P3-1"])
        review.separate("P3-1")
        findings = report_findings(run_directory, "grade", "note")
        assert (findings["P1-1"], findings["P3-1"]) == (("general", ""), ("critical", "cracked"))

    def test_class_change_keeps_a_chosen_grade(self, run_directory, review):
        review.change("P1-1", state="confirmed", grade="critical")
        review.change("P1-1", label="missing_disc")
        assert report_findings(run_directory, "label", "grade")["P1-1"] == (
            "missing_disc",
            "critical",
        )


@pytest.mark.parametrize("commit", ["fd58cba", "4c02bb0"])
def test_format_1_run_with_class_columns_opens(commit, flight_directory, tmp_path):
    shutil.copytree(flight_directory, tmp_path / "flight")
    run = shutil.copytree(STORED_RUNS / commit, tmp_path / "run")
    columns = "tower", "label", "state", "grade", "note", "merged"
    expected = read_findings(run, *columns)
    (run / "findings.csv").unlink()

    try:
        findings = report_findings(run, *columns)
    except RefusedError as error:
        pytest.fail(f"The run of commit {commit} was refused: {error}")

    assert findings == expected


class TestHtmlReport:
    TOWER_COUNT = 20
    IMAGE_COUNT = 2 * TOWER_COUNT  # Each tower has one annotated photo and one close-up.

    @pytest.fixture(scope="class")
    @classmethod
    def long_run(cls, tmp_path_factory):
        directory = tmp_path_factory.mktemp("long")
        return inspect_constant_detections(directory, make_nest_grid(1, 1), cls.TOWER_COUNT)

    @pytest.fixture
    def run_url(self, long_run):
        class DelayedHandler(SimpleHTTPRequestHandler):
            def send_head(self):
                time.sleep(1)  # Without latency, lazy images load before Chromium prints.
                return super().send_head()

        handler = partial(DelayedHandler, directory=long_run)
        with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            yield f"http://127.0.0.1:{server.server_port}"
            server.shutdown()

    def test_report_copied_alone_shows_every_image(self, long_run, page, tmp_path):
        page.goto(Path(shutil.copy(long_run / "report.html", tmp_path)).as_uri())
        loaded_count = page.evaluate("[...document.images].filter((i) => i.naturalWidth).length")
        assert loaded_count == self.IMAGE_COUNT

    def test_report_served_over_http_prints_every_image(self, run_url, page):
        page.goto(f"{run_url}/report.html")
        printed_count = len(re.findall(rb"/Subtype\s*/Image", page.pdf()))
        assert printed_count == self.IMAGE_COUNT

    def test_report_of_over_1000_findings_is_split_by_tower(self, tmp_path):
        run = inspect_constant_detections(tmp_path, make_nest_grid(12, 7), tower_count=12)
        findings = read_findings(run, "tower")
        parts = [
            re.findall(r'id="(P\d+-\d+)"', path.read_text(encoding="utf-8"))
            for path in run.glob("report*.html")
        ]

        assert len(findings) > 1000
        assert len(parts) > 1
        assert sorted(number for part in parts for number in part) == sorted(findings)
        assert sum(len({findings[number] for number in part}) for part in parts) == 12


class TestEvaluationAndLabels:
    @pytest.fixture(scope="class")
    @classmethod
    def evaluation_outputs(cls, tmp_path_factory):
        """The JSON and the page's text, for a dataset with each kind of omission."""
        directory = tmp_path_factory.mktemp("evaluation")
        data = directory / "data"
        write_dataset(data, ["nest", "kite"], photo_count=3)
        (data / "photo-1.json").unlink()
        truncated_path = data / "photo-2.jpg"
        truncated_path.write_bytes(truncated_path.read_bytes()[:-100])
        result = linepatrol.evaluate(data, effort="fast", min_score=0.43, out=directory / "out")
        markup = (directory / "out/evaluation.html").read_text(encoding="utf-8")
        return json.loads(result.to_json()), re.sub("<[^>]*>", " ", markup)

    @pytest.mark.parametrize(
        ("key", "expected"),
        [
            ("unreadable", "photo-2.jpg"),
            ("omitted", "photo-1.jpg"),
            ("classes_not_in_model", "kite"),
            ("thresholds", "0.43"),
        ],
    )
    def test_json_and_page_state_what_was_scored(self, evaluation_outputs, key, expected):
        result, page_text = evaluation_outputs
        assert expected in page_text
        assert expected in json.dumps(result.get(key))

    def test_training_photos_are_not_scored(self, tmp_path):
        write_dataset(tmp_path / "survey", ["nest"], photo_count=20)
        credit = {"name": "survey", "training_photos": 16, "synthetic": False}
        credit |= {"source": "", "terms": ""}
        model = write_constant_model(tmp_path / "model.onnx", [INSULATOR], data=[credit])
        result = linepatrol.evaluate(tmp_path / "survey", model, effort="fast")
        assert 0 < json.loads(result.to_json())["photos"] <= 20 - 16

    def test_labels_omit_photos_not_checked_for_missed_defects(self, run_directory, tmp_path):
        review = Review(run_directory, "reviewer")
        review.change("P1-1", state="confirmed")
        review.change("P4-1", state="confirmed")
        review.check_photo(4)

        linepatrol.report(run_directory, formats=["csv"], labels=tmp_path / "labels")

        assert [path.name for path in tmp_path.glob("labels/**/*.jpg")] == ["RENDER_0003.jpg"]
