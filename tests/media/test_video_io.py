import json
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

import linepatrol
from linepatrol import Review
from linepatrol.media.video_io import StreamError, read_frames, read_stream
from linepatrol.utils.errors import PhotoError
from support.run_helpers import load_findings, read_csv_rows, write_video

CUE_TEMPLATE = "{}\n00:00:0{},000 --> 00:00:09,000\n{}\n\n"


def make_panning_frames(photo):
    image = Image.open(photo).resize((960, 720))
    return [image.crop((x, 0, x + 896, 720)) for x in range(0, 64, 8)]


def write_noise_video(path, frame_count, rate=4, start_index=0, audio_seconds=0, **options):
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream("mpeg4", rate=rate)
        stream.codec_context.width = stream.codec_context.height = 64
        if audio_seconds:
            audio_stream = container.add_stream("aac", rate=8000, layout="mono")
            silence = np.zeros((1, 8000 * audio_seconds), np.float32)
            samples = av.AudioFrame.from_ndarray(silence, "fltp", "mono")
            samples.sample_rate, samples.pts = 8000, 0
            container.mux(audio_stream.encode(samples) + audio_stream.encode(None))
        for index in range(start_index, start_index + frame_count):
            frame = av.VideoFrame.from_image(Image.effect_noise((64, 64), 50).convert("RGB"))
            frame.pts, frame.time_base = index, 1 / Fraction(rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def read_frame_seconds(path):
    return [frame.timestamp_ms / 1000 for frame in read_frames(path, 1)]


def test_video_defect_is_one_located_finding_and_keeps_decision(flight_directory, tmp_path):
    frames = make_panning_frames(
        flight_directory / "tower-1/RENDER_0001.jpg"
    ) + make_panning_frames(flight_directory / "tower-2/RENDER_0004.jpg")
    write_video(tmp_path / "DJI_0007.MP4", frames)
    cues = (
        CUE_TEMPLATE.format(n, 2 * n, f"[latitude: 39.0{n}] [longitude: 117.5]") for n in range(2)
    )
    (tmp_path / "DJI_0007.SRT").write_text("".join(cues))
    run_directory = tmp_path / "run"

    assert linepatrol.inspect(tmp_path, run_directory).inspected_count == 1

    # Compression alone can raise a flashover score above its threshold of 0.1.
    rows = [
        row for row in read_csv_rows(run_directory / "findings.csv") if row["label"] != "flashover"
    ]
    assert [(r["label"], r["latitude"]) for r in rows] == [("broken", "39.0"), ("nest", "39.01")]
    assert rows[1]["video_time"] >= "0:02.0"
    for line in map(json.loads, (run_directory / "detections.jsonl").read_text().splitlines()):
        assert (Image.open(line["image"]).width, line["video"]) == (896, rows[0]["photo"])

    Review(run_directory, "a").change(rows[0]["finding"], state="rejected")
    linepatrol.inspect(tmp_path, run_directory, effort="fast")
    states = [
        (f.label, f.state) for f in load_findings(run_directory).values() if f.label != "flashover"
    ]
    assert sorted(states) == [("broken", "rejected"), ("nest", "open")]


@pytest.mark.parametrize("options", [{}, {"movflags": "faststart"}])
def test_truncated_mp4_is_not_inspected(tmp_path, options):
    path = tmp_path / "a.mp4"
    write_video(
        path, [Image.effect_noise((64, 64), 50).convert("RGB") for _ in range(16)], **options
    )
    assert [frame.timestamp_ms for frame in read_frames(path, 1)] == [0, 1000, 2000, 3000]
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    [unread] = linepatrol.inspect(path, tmp_path / "run").unread
    assert "truncated" in unread.error


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.avi", {}),
        ("a.mkv", {}),
        ("a.mkv", {"start_index": 40}),
        ("a.mkv", {"audio_seconds": 15}),
    ],
)
def test_truncated_avi_and_mkv_are_rejected(tmp_path, name, options):
    path = write_noise_video(tmp_path / name, 48, **options)
    assert read_frame_seconds(path) == [*range(12)]
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(PhotoError, match="truncated"):
        read_frame_seconds(path)


def test_time_lapse_and_unseekable_avi_are_not_truncated(tmp_path):
    assert read_frame_seconds(write_noise_video(tmp_path / "a.mp4", 3, rate=Fraction(1, 2))) == [
        0,
        2,
        4,
    ]
    assert read_frame_seconds(write_noise_video(tmp_path / "a.avi", 8, seekable="0")) == [0, 1]


def test_concatenated_recordings_are_fully_read(tmp_path):
    path = write_noise_video(tmp_path / "a.mts", 8)
    path.write_bytes(path.read_bytes() * 2)
    assert read_frame_seconds(path) == [0, 1, 2, 3]


def test_unknown_codec_is_reported(tmp_path):
    path = write_noise_video(tmp_path / "a.avi", 2)
    path.write_bytes(path.read_bytes().replace(b"FMP4", b"ZZZZ"))
    with pytest.raises(PhotoError, match="codec is unknown"):
        read_frame_seconds(path)
    with pytest.raises(StreamError, match="codec is unknown"):
        next(read_stream(str(path)))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.ts", {}),
        ("a.m2ts", {}),
        ("a.mp4", {"movflags": "frag_keyframe+empty_moov"}),
    ],
)
def test_truncation_without_declared_duration_is_rejected(tmp_path, name, options):
    path = write_noise_video(tmp_path / name, 25, rate=25, **options)
    assert read_frame_seconds(path) == [0]
    content = path.read_bytes()
    for size in [*range(5001, len(content) - 500, 2999), 192 * 50 + (name != "a.ts")]:
        path.write_bytes(content[:size])
        with pytest.raises(PhotoError, match="truncated"):
            read_frame_seconds(path)


def write_yuv_video(path, yuv, **codec_attributes):
    with av.open(path, "w") as container:
        stream = container.add_stream("h264", rate=4, width=64, height=48)
        for name, value in codec_attributes.items():
            setattr(stream.codec_context, name, value)
        planes = np.broadcast_to(np.uint8(yuv)[:, None, None], (3, 48, 64)).copy()
        frame = av.VideoFrame.from_ndarray(planes, format="yuv444p")
        container.mux(stream.encode(frame) + stream.encode(None))
    return path


def test_sample_aspect_ratio_is_applied(tmp_path):
    path = write_yuv_video(tmp_path / "a.mp4", (99, 128, 128), sample_aspect_ratio=Fraction(3, 2))
    [frame] = read_frames(path, 0)
    assert (frame.size_wh, frame.pixels.shape[:2]) == ((96, 48), (48, 96))
    assert frame.thumbnail.shape == (240, 480)


@pytest.mark.parametrize("color_space", [1, 5, 8])
def test_reduced_photo_has_the_shape_and_colors_of_the_frame(tmp_path, color_space):
    attributes = {"sample_aspect_ratio": Fraction(3, 2), "colorspace": color_space}
    [frame] = read_frames(write_yuv_video(tmp_path / "a.mp4", (99, 108, 168), **attributes), 0)
    photo = frame.load_photo(32)
    assert photo.size_wh == (96, 48)
    assert photo.pixels.shape[:2] == ((48, 96) if color_space == 8 else (16, 32))
    assert photo.pixels[9, 9].tolist() == pytest.approx(frame.pixels[9, 9].tolist(), abs=3)


@pytest.mark.parametrize(
    ("color_space", "yuv", "expected"),
    [(8, (126, 108, 168), (198, 105, 105)), (14, (126, 128, 128), (128,) * 3)],
)
def test_rare_color_spaces_are_converted(tmp_path, color_space, yuv, expected):
    [frame] = read_frames(write_yuv_video(tmp_path / "a.mp4", yuv, colorspace=color_space), 0)
    assert frame.pixels[9, 9].tolist() == pytest.approx(expected, abs=4)
