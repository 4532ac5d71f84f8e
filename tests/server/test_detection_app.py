"""The HTTP detection service."""

import asyncio
import io
import json
import os
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx2
import pytest
from fastapi import Request
from fastapi.testclient import TestClient
from PIL import Image
from playwright.sync_api import expect

import linepatrol
from linepatrol.inference.detector import Detector
from linepatrol.inference.results import UnreadPhoto
from linepatrol.server import detection_app, request_body
from linepatrol.server.api_schema import DetectionResponse
from linepatrol.server.detection_app import create_detection_app
from linepatrol.server.listener import build_url_and_access_policy


@contextmanager
def start_server(*options, **environment):
    command = [sys.executable, "-m", "linepatrol", "serve", "--port", "0", *options]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | environment
    ) as server:
        try:
            url = server.stdout.readline().split()[-1].partition("?")[0]
            with httpx2.Client(base_url=url, trust_env=False, timeout=60) as client:
                yield client
        finally:
            server.kill()


@pytest.fixture(scope="module")
def client():
    with start_server("--max-mb", "1") as client:
        yield client


@pytest.fixture(scope="module")
def photo(flight_directory):
    return flight_directory / "tower-1/RENDER_0001.jpg"


@pytest.mark.parametrize("options", [{}, {"effort": "fast", "min_score": 0.05}])
def test_body_and_form_uploads_match_detect(client, photo, options):
    [expected] = linepatrol.detect(photo, **options)
    body_response = client.post(
        "/detect", params=options | {"name": photo}, content=photo.read_bytes()
    )
    form_response = client.post(
        "/detect", params=options, files={"file": ("塔.jpg", photo.read_bytes())}
    )

    assert str(client.base_url).startswith("http://127.0.0.1:")
    assert body_response.text == expected.to_json() + "\n"
    assert form_response.json() == body_response.json() | {"image": "塔.jpg"}
    assert (
        DetectionResponse(**body_response.json()).model_dump(mode="json", exclude_none=True)
        == body_response.json()
    )


def test_unreadable_upload_returns_422_and_name_is_not_opened(client, photo):
    for content in (b"", b"text", photo.read_bytes()[:50_000]):
        response = client.post("/detect", params={"name": photo}, content=content)
        assert (response.status_code, set(response.json())) == (422, {"image", "error"})


def test_name_is_returned_verbatim(client, photo):
    response = client.post(
        "/detect", params={"name": "cam://7//a.HEIC"}, content=photo.read_bytes()
    )
    assert (response.status_code, response.json()["image"]) == (200, "cam://7//a.HEIC")


def test_upload_over_pixel_limit_is_not_decoded(client):
    Image.new("1", (12_000, 11_000)).save(png := io.BytesIO(), "PNG")
    assert "120 megapixels" in client.post("/detect", content=png.getvalue()).json()["error"]


def test_own_origin_behind_a_tls_proxy_is_accepted(client):
    origin = f"https://{client.base_url.netloc.decode()}"
    assert client.get("/model", headers={"Origin": origin}).status_code == 200


def test_invalid_requests_return_status_and_detail(client, photo):
    responses = [
        client.post("/detect", content=bytes(10**6 + 1)),
        client.post("/detect", content=iter([b"no length"])),
        client.post("/detect?effort=more", content=b"x"),
        client.post("/detect?min_score=nan", content=b"x"),
        client.post("/detect", files=[("file", b"x"), ("file", b"y")]),
        client.post("/detect", content=b"x", headers={"Content-Type": "multipart/form-data"}),
        client.post("/detect", content=b"x", headers={"Origin": "http://other.example"}),
        client.get("/model", headers={"Host": "rebound.example"}),
    ]
    assert [response.status_code for response in responses] == [
        413,
        411,
        400,
        400,
        400,
        400,
        403,
        403,
    ]
    assert all(isinstance(response.json()["detail"], str) for response in responses)


def test_disconnect_releases_queue_slot(client):
    def wait_for_request_count(expected_count):
        deadline = time.monotonic() + 10
        while client.get("/health").json()["requests"] != expected_count:
            assert time.monotonic() < deadline

    host, port = client.base_url.host, client.base_url.port
    with socket.create_connection((host, port)) as connection:
        connection.sendall(
            f"POST /detect HTTP/1.1\r\nHost: {host}:{port}\r\nContent-Length: 9\r\n\r\nx".encode()
        )
        wait_for_request_count(1)
    wait_for_request_count(0)


def test_full_queue_returns_503_and_recovers(hardware_detector, photo, monkeypatch):
    resume_event = threading.Event()
    detect_file = Detector.detect_file
    monkeypatch.setattr(
        Detector, "detect_file", lambda *args: resume_event.wait(60) and detect_file(*args)
    )
    url, policy = build_url_and_access_policy("127.0.0.1", 8000)
    app = create_detection_app(hardware_detector, policy, max_mb=1, queue_size=1)

    with TestClient(app, url) as client, ThreadPoolExecutor(99) as executor:
        capacity = client.get("/health").json()["capacity"]
        futures = [
            executor.submit(client.post, "/detect", content=photo.read_bytes())
            for _ in range(capacity)
        ]
        while client.get("/health").json()["requests"] < capacity:
            time.sleep(0.01)
        assert client.get("/health").json()["status"] == "full"
        refused = client.post("/detect", content=photo.read_bytes())
        resume_event.set()

        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert {future.result().status_code for future in futures} == {200}
        assert client.post("/detect", content=photo.read_bytes()).status_code == 200


def test_slow_upload_exceeds_its_deadline_without_stalling(monkeypatch):
    monkeypatch.setattr(request_body, "_STALL_TIMEOUT_SECONDS", 0.2)

    async def read_body(chunk_size):
        chunks = [bytes(chunk_size)] * 30

        async def receive_chunk():
            await asyncio.sleep(0.01)
            return {"type": "http.request", "body": chunks.pop(), "more_body": bool(chunks)}

        request = Request({"type": "http"}, receive_chunk)
        return [chunk async for chunk in request_body.iterate_body_chunks(request, 100_000)]

    assert len(asyncio.run(read_body(20_000))) == 30
    with pytest.raises(request_body.IncompleteBodyError, match="behind 100 kB/s"):
        asyncio.run(read_body(1))


@pytest.mark.parametrize(("image_format", "expected_peak"), [("PNG", 1), ("JPEG", 2)])
def test_decoded_pixels_are_bounded_across_requests(
    hardware_detector, monkeypatch, image_format, expected_peak
):
    barrier, overlaps = threading.Barrier(2), []

    def wait_for_other_request(_, path, content):
        with suppress(threading.BrokenBarrierError):
            overlaps.append(barrier.wait(0.3 if expected_peak == 1 else 30))
        return UnreadPhoto(path, "")

    monkeypatch.setattr(Detector, "detect_file", wait_for_other_request)
    monkeypatch.setattr(detection_app, "_MAX_MEGAPIXELS", 1)
    Image.new("L", (900, 900)).save(file := io.BytesIO(), image_format)
    url, policy = build_url_and_access_policy("127.0.0.1", 8000)
    app = create_detection_app(hardware_detector, policy, max_mb=1, queue_size=1)
    with TestClient(app, url) as client, ThreadPoolExecutor() as executor:
        list(executor.map(lambda _: client.post("/detect", content=file.getvalue()), range(2)))
    assert max(len(overlaps), 1) == expected_peak


def test_non_loopback_host_requires_token_except_for_health(hardware_detector):
    url, policy = build_url_and_access_policy("192.0.2.1", 8000)
    # TestClient calls the application in-process and opens no socket.
    client = TestClient(create_detection_app(hardware_detector, policy, max_mb=1, queue_size=1))
    valid_headers, invalid_headers = (
        {"Authorization": f"Bearer {token}"} for token in (url.split("=")[1], "x")
    )
    responses = [
        client.get("/health"),
        client.get("/model"),
        client.post("/detect", content=b"x", headers=invalid_headers),
        client.get("/model", headers=valid_headers),
    ]
    assert [response.status_code for response in responses] == [200, 401, 401, 200]


def test_configured_token_is_enforced_on_loopback_and_not_printed():
    assert "configured" not in build_url_and_access_policy("127.0.0.1", 8000, "configured")[0]
    with start_server(LINEPATROL_TOKEN="configured") as client:
        assert client.get("/model").status_code == 401
        assert client.get("/model", headers={"Authorization": "Bearer configured"}).is_success


def test_api_page_detects_without_external_requests(client, photo, page):
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    page.goto(str(client.base_url.join("/docs")))
    page.get_by_text("/detect", exact=True).click()
    expect(page.locator(".responses-table .example").first).to_contain_text("1210.5")
    page.locator("input[type=file]").set_input_files(photo)
    page.get_by_role("button", name="Reset").click()
    expect(page.locator("input[type=file]")).to_have_value("")
    page.get_by_role("button", name="Execute").click()
    page.locator("input[type=file]").set_input_files(photo)
    page.get_by_role("button", name="Execute").click()

    expect(page.locator(".live-responses-table")).to_contain_text(json.dumps("broken"))
    assert sum("/detect" in url for url in requested_urls) == 1  # None without a file.
    assert all(url.startswith(str(client.base_url)) for url in requested_urls)
