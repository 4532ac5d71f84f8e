"""Mock tower cameras: a real RTSP server, a stream publisher, and receivers of alarms."""

import getpass
import json
import shutil
import socket
import subprocess
import threading
import time
from collections import namedtuple
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import av

import linepatrol

PASSWORD = "s3cret-word"
MOSQUITTO_PATH = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")
_SERVER_CONFIG_TEMPLATE = """
logLevel: error
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: false
hls: false
webrtc: false
srt: false
authInternalUsers:
  - {{user: tower, pass: {password}, permissions: [{{action: publish}}, {{action: read}}]}}
paths:
  all_others:
"""

WebhookRequest = namedtuple("WebhookRequest", "response_status headers message")


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def build_rtsp_url(port, path="a"):
    return f"rtsp://tower:{PASSWORD}@127.0.0.1:{port}/{path}"


def wait_until(condition, timeout_seconds=30):
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Timed out after {timeout_seconds} s."
        time.sleep(0.05)
    return result


@contextmanager
def _run_server(command, directory, port):
    """Yield once `command` listens on `port`, and kill it on exit to simulate an outage."""

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, cwd=directory) as server:
        try:
            wait_until(is_listening)
            yield
        finally:
            server.kill()


def run_rtsp_server(directory, port, tls_port=None):
    """Run mediamtx. With `tls_port`, it also serves rtsps:// with `directory`/server.crt."""
    config = _SERVER_CONFIG_TEMPLATE.format(port=port, password=PASSWORD)
    if tls_port:
        config += f"rtspEncryption: optional\nrtspsAddress: 127.0.0.1:{tls_port}\n"
    (directory / "server.yml").write_text(config)
    return _run_server(["mediamtx", "server.yml"], directory, tls_port or port)


def run_mqtt_broker(directory, port, settings=""):
    """Run Mosquitto, with the lines `settings` added to its configuration."""
    (directory / "mosquitto.conf").write_text(
        f"user {getpass.getuser()}\nlog_dest none\nallow_anonymous true\n"
        f"listener {port} 127.0.0.1\n{settings}"
    )
    return _run_server([MOSQUITTO_PATH, "-c", "mosquitto.conf"], directory, port)


def create_certificate(directory, name="server"):
    """Write a self-signed certificate for 127.0.0.1 and its key, and return the certificate."""
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=camera "
        f"-addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.crt"
    )
    subprocess.run(command.split(), cwd=directory, check=True, capture_output=True)
    return directory / f"{name}.crt"


@contextmanager
def run_in_thread(function):
    """Run `function(stop_event)` in a thread, and stop and join it on exit."""
    stop_event = threading.Event()
    thread = threading.Thread(target=function, args=(stop_event,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()


def start_watch_thread(*arguments, **options):
    return run_in_thread(
        lambda stop_event: linepatrol.watch(*arguments, stop=stop_event, **options)
    )


def publish_rtsp_stream(url, pixels, fps=5):
    """`pixels` is an RGB image, or a function that returns the current one."""
    get_pixels = pixels if callable(pixels) else lambda: pixels

    def publish_frames(stop_event):
        options = {"rtsp_transport": "tcp"}
        with suppress(av.FFmpegError), av.open(url, "w", "rtsp", options, timeout=5) as output:
            encoder_options = {"preset": "ultrafast", "tune": "zerolatency", "g": "5"}
            stream = output.add_stream("h264", fps, encoder_options)
            stream.codec_context.height, stream.codec_context.width = get_pixels().shape[:2]
            for frame_index in count():
                frame = av.VideoFrame.from_ndarray(get_pixels(), format="rgb24")
                frame.pts = frame_index
                output.mux(stream.encode(frame))
                if stop_event.wait(1 / fps):
                    return

    return run_in_thread(publish_frames)


@contextmanager
def run_webhook_server(statuses=(), port=0):
    """Yield the URL and a list of `WebhookRequest`. Respond with `statuses` first, then 200.

    `statuses` may also be a function from the message to the status.
    """
    requests, queued_statuses = [], iter(() if callable(statuses) else statuses)

    class WebhookHandler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = statuses(message) if callable(statuses) else next(queued_statuses, 200)
            requests.append(WebhookRequest(status, self.headers, message))
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), WebhookHandler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/alarms", requests
        server.shutdown()
