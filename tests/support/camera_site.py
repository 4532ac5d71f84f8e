"""Cameras whose stills are uploaded by a test, and watched with the stub model."""

from contextlib import contextmanager

import linepatrol
from linepatrol.monitoring import backoff, storage_worker
from linepatrol.monitoring.console import CameraConsole
from linepatrol.monitoring.sources import image_source
from linepatrol.workflows import watch as watch_workflow
from support.label_writers import write_text_file
from support.mock_cameras import start_watch_thread, wait_until
from support.stub_cameras import create_stub_detector, write_still
from support.watch_helpers import read_events


class Site:
    """Cameras in `root`/ftp, watched with the stub model into `root`/run."""

    def __init__(self, root):
        self.root, self.run, self.config_path = root, root / "run", root / "cameras.toml"
        self.console = CameraConsole(self.run)
        self._age_seconds = 30 * 86400
        self.configure()

    def configure(self, settings=""):
        write_text_file(self.config_path, f'discover = "ftp/{{camera}}"\n{settings}')

    def upload(self, *hazards, camera="gate", **options):
        """Upload a live still, unless `age_seconds` is given."""
        return write_still(self.root / "ftp" / camera, hazards, **options)

    def upload_series(self, *stills, interval_seconds=600, **options):
        """Upload old stills that continue the previous series. Each is a list of hazards."""
        for hazards in stills:
            self._age_seconds -= interval_seconds
            self.upload(*hazards, age_seconds=self._age_seconds, **options)

    def watch_once(self, **options):
        return linepatrol.watch(self.config_path, self.run, once=True, **options)

    @contextmanager
    def watch_live(self, **options):
        with start_watch_thread(self.config_path, self.run, **options):
            wait_until(lambda: [*self.run.glob("camera-views/*.jpg")])
            wait_until(lambda: self.console.list_cameras())
            yield

    def read_events(self):
        return read_events(self.run)

    def read_transitions(self):
        return [f"{event['label']} {event['state']}" for event in self.read_events()]

    def review_event(self, index, **changes):
        linepatrol.Review(self.run, "a").change(self.read_events()[index]["finding"], **changes)


def create_site(root, monkeypatch):
    monkeypatch.setattr(watch_workflow, "load_detector", lambda _: create_stub_detector())
    monkeypatch.setattr(backoff, "_INITIAL_DELAY_SECONDS", 0.05)
    monkeypatch.setattr(image_source, "_MIN_POLL_INTERVAL_SECONDS", 0.05)
    monkeypatch.setattr(storage_worker, "_RETRY_INTERVAL_SECONDS", 0.1)
    return Site(root)
