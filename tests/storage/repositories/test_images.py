"""An event owns its image, even if other images have the same content."""

import json

import numpy as np

import linepatrol
from linepatrol.inspection.source_files import locate_original
from linepatrol.monitoring.event_writer import EventWriter
from linepatrol.monitoring.snapshots import SnapshotStore
from linepatrol.monitoring.storage_worker import StorageWorker
from linepatrol.storage.camera_records import CameraEvent
from linepatrol.storage.records import Camera
from linepatrol.storage.run_store import open_run
from linepatrol.utils.filesystem import compute_file_digest


def test_events_in_one_frame_own_separate_images(run_directory):
    with open_run(run_directory) as store:
        storage = StorageWorker(store, SnapshotStore(run_directory, 10), {})
        writer, batch = EventWriter(store.config.get_run_config(), storage), {}
        for event_id in ("a", "b"):
            event = CameraEvent(
                id=event_id,
                camera="gate",
                label="nest",
                started=1e9,
                last_seen=1e9,
                box=(1, 1, 9, 9),
            )
            writer.start_event(batch, event, np.zeros((48, 64, 3), np.uint8), 1e9)
        storage.write_queue.submit_writes(batch)
        storage.write_queue.commit_writes(store)
        events = store.events.list_events()

    inspection = linepatrol.report(run_directory, formats=["jsonl"]).inspection

    entries = inspection.findings[-2:]
    assert (inspection.events, inspection.inspected_count) == (events, 9)
    assert [(e.finding.number, e.photo.event_id, e.tower) for e in entries] == [
        ("P8-1", events[0].id, Camera(1, "gate")),
        ("P9-1", events[1].id, Camera(1, "gate")),
    ]
    paths = [locate_original(entry.photo, run_directory) for entry in entries]
    assert {entry.photo.digest for entry in entries} == {compute_file_digest(paths[0])}
    lines = (run_directory / "detections.jsonl").read_text().splitlines()
    assert [json.loads(line)["image"] for line in lines[7:]] == list(map(str, paths))
    with open_run(run_directory) as store:
        assert len(store.images.list_photos()) == 7
        assert store.images.find_photo(entries[0].photo.digest, None) is None
