"""The JSON messages of events, and events.jsonl."""

import json
import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Literal

from linepatrol.storage.camera_records import CameraEvent, Message, MessageDestination

type EventState = Literal["start", "end"]

EVENTS_FILE_NAME = "events.jsonl"


def build_content(event: CameraEvent, state: EventState) -> dict[str, object]:
    """Return the JSON object for a line of events.jsonl or a receiver."""
    timestamp = event.started if state == "start" else event.last_seen
    return {
        **event.model_dump(include={"id", "camera", "label"}),
        "state": state,
        "time": datetime.fromtimestamp(timestamp).astimezone().isoformat(timespec="milliseconds"),
        **(
            {}
            if event.video_start is None
            else {"seconds": round(timestamp - event.video_start, 3)}
        ),
        **event.model_dump(include={"box", "score", "snapshot", "finding"}),
        "backlog": event.is_backlog,
        "late": event.is_late,
    }


def build_messages(
    event: CameraEvent, state: EventState, destinations: Iterable[MessageDestination]
) -> list[Message]:
    payload = json.dumps(build_content(event, state))
    return [Message(destination, payload) for destination in destinations]


def append_to_event_log(run_directory: Path, messages: Iterable[Message]) -> None:
    """Append the lines of `messages`, except those that an interrupted call has written."""
    content = "".join(f"{message.payload}\n" for message in messages).encode()
    with (run_directory / EVENTS_FILE_NAME).open("ab+") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - len(content)))
        tail = file.read()
        # A full disk or a crash leaves a prefix of `content`, which may end within a line.
        start = tail.find(content[: content.index(b"\n")])
        if start < 0 or not content.startswith(tail[start:]):
            start = tail.rfind(b"\n") + 1
        is_prefix = content.startswith(tail[start:])
        file.write(content[len(tail) - start :] if is_prefix else b"\n" + content)
        file.flush()
        os.fsync(file.fileno())
