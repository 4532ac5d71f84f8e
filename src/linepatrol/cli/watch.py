"""The watch command."""

import signal
import threading
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

import linepatrol
from linepatrol import cli
from linepatrol.cli.options import (
    EXIT_INCOMPLETE,
    ModelOption,
    expand_detector_options,
)
from linepatrol.inference.config import (
    DEFAULT_WATCH_MODEL,
    WatchOptions,
)
from linepatrol.workflows.output_directories import DEFAULT_WATCH_DIRECTORY

app = Typer()


@app.command()
@expand_detector_options(
    effort=Annotated[str, Option(metavar="E", help="For stills: fast, standard or thorough.")]
)
def watch(
    source: Annotated[
        str,
        Argument(metavar="SOURCE", help="A video, RTSP URL, directory, pattern or cameras.toml."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="A new or existing run.")] = Path(
        DEFAULT_WATCH_DIRECTORY
    ),
    model: ModelOption = DEFAULT_WATCH_MODEL,
    webhook: Annotated[
        str | None, Option(metavar="URL", help="POST each alarm here as JSON.")
    ] = None,
    mqtt: Annotated[
        str | None, Option(metavar="URL", help="Publish each alarm to this MQTT broker.")
    ] = None,
    ca_file: Annotated[
        Path | None, Option(metavar="FILE", help="The certificate for rtsps:// cameras.")
    ] = None,
    metrics_port: Annotated[
        int | None, Option(metavar="PORT", help="Serve /metrics on this port of 127.0.0.1.")
    ] = None,
    fps: Annotated[
        float | None, Option(metavar="N", help="Frames to analyse per second; 0 for all.")
    ] = None,
    save_video: Annotated[bool, Option("--save-video", help="Write an annotated video.")] = False,
    once: Annotated[bool, Option("--once", help="Stop after the existing stills.")] = False,
    *,
    detector_options: WatchOptions,
) -> None:
    """Monitor tower cameras, and record one event per hazard."""
    stop_event = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop_event.set())  # Service managers send SIGTERM.
    with cli.progress.display_progress():
        result = linepatrol.watch(
            source,
            out,
            model,
            webhook=webhook,
            mqtt=mqtt,
            ca_file=ca_file,
            metrics_port=metrics_port,
            fps=fps,
            save_video=save_video,
            once=once,
            stop=stop_event,
            **detector_options,
        )
    print(
        f"New events: {result.events}. Unread files: {len(result.unread)}.\n"
        f"Events: {result.events_file}"
    )
    if result.has_undelivered_events:
        print(
            "Some alarms are not delivered. The next watch of this run sends those that are "
            "waiting. Retry the refused ones in the console."
        )
    raise Exit(EXIT_INCOMPLETE if result.unread or result.has_undelivered_events else 0)
