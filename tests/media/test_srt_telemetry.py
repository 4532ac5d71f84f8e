from datetime import datetime
from fractions import Fraction

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from linepatrol.media.exif import CaptureMetadata
from linepatrol.media.srt_telemetry import (
    VideoTelemetry,
    read_telemetry,
    read_video_telemetry,
    split_cues,
)
from support.run_helpers import write_video

CUE_TEMPLATE = "{}\n00:00:0{},000 --> 00:00:09,000\n{}\n\n"
SRT_TOKENS = [
    "1\n",
    "00:00:00,000 -->",
    "GPS(",
    "999.5",
    ",",
    ")",
    "7",
    "\n",
    "2020-13-01 1:00:00",
    "latitude:",
    "M",
]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "2022.06.21 16:06:17\nGPS(36.6,-6.1,0.0M) BAROMETER:0.3M",
            CaptureMetadata(
                datetime(2022, 6, 21, 16, 6, 17), (36.6, -6.1), relative_altitude_m=0.3
            ),
        ),
        (
            "GPS (8.2, 47.4, 18), HOME (1, 2, 3m), H 45.6m, H.S 9m/s, G.PRY (-24.4°, 0.0°, 110.4°)",
            CaptureMetadata(None, (47.4, 8.2), None, 45.6, 110.4, -24.4),
        ),
        (
            "[latitude : -34.8] [longtitude : -57.8] [rel_alt: 1.5 abs_alt: 74.7] [gb_yaw: 5]",
            CaptureMetadata(None, (-34.8, -57.8), 74.7, 1.5, 5),
        ),
        (
            "HOME(W: 97.2, N: 32.6) 2025-08-27 13:21:35\nGPS(W: 97.1, N: 32.5, 174.21m)\n"
            "F.PRY (0.6°, 1.2°, -3.2°), G.PRY (-40.3°, 0.0°, -31.2°)",
            CaptureMetadata(
                datetime(2025, 8, 27, 13, 21, 35), (32.5, -97.1), None, None, -31.2, -40.3
            ),
        ),
        ("GPS(S: 33.5, E: 18.5, 37M) ReH:20", CaptureMetadata(None, (-33.5, 18.5), None, 20)),
        ("GPS(58.8W, 34.2S, 15), H 99999m", CaptureMetadata(position=(-34.2, -58.8))),
        ("[latitude: 0.000000] [longitude: 0.000000] [altitude: 0.0]", CaptureMetadata()),
    ],
)
def test_cue_formats(text, expected):
    telemetry = VideoTelemetry(
        split_cues(
            CUE_TEMPLATE.format(1, 0, "n/a") + CUE_TEMPLATE.format(2, 1, text).replace("\n", "\r\n")
        )
    )
    actual = [telemetry.get_capture_metadata(seconds) for seconds in (0.9, 1, 60)]
    assert actual == [CaptureMetadata(), expected, CaptureMetadata()]


@given(st.lists(st.sampled_from(SRT_TOKENS)))
def test_malformed_cues_give_position_in_range(tokens):
    latitude, longitude = VideoTelemetry(split_cues("".join(tokens))).get_capture_metadata(
        0
    ).position or (0, 0)
    assert (abs(latitude) <= 90, abs(longitude) <= 180) == (True, True)


@pytest.mark.parametrize(
    ("name", "position"),
    [
        ("air2s.srt", (41.4247, 2.2342)),
        ("broken_incomplete2.SRT", (-34.8700, -57.8234)),
        ("matrice_300.srt", (36.6146, -6.1120)),
        ("mavic_2_style.SRT", (-20.2533, 149.0251)),
        ("mavic_mini.SRT", (48.0771, -121.7458)),
        ("p4_rtk.SRT", (-34.2379, -58.8517)),
        ("p4p_sample.SRT", (47.4692, 8.2090)),
    ],
)
def test_real_srt_files(shared_directory, name, position):
    telemetry = read_telemetry(shared_directory / "files/telemetry" / name)
    assert telemetry.get_capture_metadata(0).position == pytest.approx(position, abs=1e-4)


def test_frames_before_first_cue_take_its_values():
    telemetry = VideoTelemetry([(1, "GPS(116,40,16)"), (2, "GPS(116,41,16)")])
    assert telemetry.get_capture_metadata(0).position == (40, 116)
    assert VideoTelemetry([(60, "GPS(116,40,16)")]).get_capture_metadata(0).position is None


def test_ass_sidecar_with_simultaneous_cues(tmp_path):
    (tmp_path / "a.ass").write_text(
        "[Events]\n"
        "Dialogue: 0,0:00:00.00,0:00:01.50,Default,,0,0,0,,2026.5.9 06:07:27\\NReH:20\n"
        "Dialogue: 0,0:00:00.00,0:00:01.50,Default,,0,0,0,,{\\an1}GPS(E: 116.5, N: 40.5, 37)\n"
        "Dialogue: 0,0:00:01.50,0:00:02.00,Default,,0,0,0,,GPS(E: 116.5, N: 40.6, 37)\n"
    )
    telemetry = read_video_telemetry(tmp_path / "a.MP4")
    expected = CaptureMetadata(datetime(2026, 5, 9, 6, 7, 27), (40.5, 116.5), None, 20)
    assert telemetry.get_capture_metadata(1.4) == expected
    assert telemetry.get_capture_metadata(1.5).position == (40.6, 116.5)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_embedded_subtitle_track(tmp_path, suffix):
    write_video(tmp_path / "plain.mp4", [Image.new("RGB", (16, 16))] * 8)
    assert read_video_telemetry(tmp_path / "plain.mp4").sample_capture_metadata() == []
    with av.open(tmp_path / "plain.mp4") as source, av.open(tmp_path / f"a{suffix}", "w") as target:
        video = target.add_stream_from_template(source.streams.video[0])
        subtitles = target.add_mux_stream("mov_text" if suffix == ".mp4" else "subrip")
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.stream = video
            target.mux(packet)
        for second in range(2):
            text = f"GPS (8.2, 47.{second}, 18)".encode()
            packet = av.Packet(len(text).to_bytes(2) + text if suffix == ".mp4" else text)
            packet.stream, packet.time_base = subtitles, Fraction(1)
            packet.pts, packet.dts, packet.duration = second, second, 1
            target.mux(packet)
    telemetry = read_video_telemetry(tmp_path / f"a{suffix}")
    assert [telemetry.get_capture_metadata(s).position for s in (0.9, 1)] == [
        (47, 8.2),
        (47.1, 8.2),
    ]
