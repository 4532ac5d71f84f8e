"""The commands that start a server."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import linepatrol
from linepatrol.cli.inspect import RunDirectoryArgument
from linepatrol.cli.options import HostOption, ModelOption, expand_detector_options
from linepatrol.inference.config import DEFAULT_MODEL, ServeOptions
from linepatrol.server.config import (
    DEFAULT_HOST,
    DEFAULT_MAX_UPLOAD_MB,
    DEFAULT_QUEUE_SIZE,
    DEFAULT_REVIEW_PORT,
    DEFAULT_SERVICE_PORT,
    DEFAULT_WORKSPACE,
)

app = Typer()

_RootOption = Annotated[
    list[Path] | None,
    Option(
        metavar="DIR",
        help="Directory whose photos the page may open; repeatable (default: the current one).",
    ),
]
_BaseMapOption = Annotated[
    Path | None, Option(metavar="FILE", help="MBTiles file with raster tiles for the map.")
]
_ReviewerOption = Annotated[
    str | None, Option(metavar="NAME", help="Reviewer name (default: your login name).")
]
_LanguageOption = Annotated[str | None, Option(metavar="L", help="Page language, en or zh.")]
_PortOption = Annotated[
    int | None,
    Option(metavar="N", help=f"Default: the last port, {DEFAULT_REVIEW_PORT} or a free one."),
]
_BrowserOption = Annotated[bool, Option(help="Open the page in a browser.")]


@app.command("app")
def open_application(
    workspace: Annotated[
        Path, Argument(metavar="[WORKSPACE]", help="Directory for the runs and the register.")
    ] = Path(DEFAULT_WORKSPACE),
    root: _RootOption = None,
    base_map: _BaseMapOption = None,
    reviewer: _ReviewerOption = None,
    lang: _LanguageOption = None,
    host: HostOption = DEFAULT_HOST,
    port: _PortOption = None,
    browser: _BrowserOption = True,
) -> None:
    """Inspect flights, review them and keep the register, in a browser."""
    linepatrol.app(
        workspace,
        roots=root or (),
        base_map=base_map,
        reviewer=reviewer,
        lang=lang,
        host=host,
        port=port,
        browser=browser,
        announce=lambda url: print(
            f"Application at {url}\nPress Ctrl-C to stop. Jobs resume at the next start.",
            flush=True,
        ),
    )


@app.command()
def review(
    folder: RunDirectoryArgument,
    root: _RootOption = None,
    base_map: _BaseMapOption = None,
    reviewer: _ReviewerOption = None,
    lang: _LanguageOption = None,
    host: HostOption = DEFAULT_HOST,
    port: _PortOption = None,
    browser: _BrowserOption = True,
) -> None:
    """Review a run's findings in a browser."""
    linepatrol.review(
        folder,
        roots=root or (),
        base_map=base_map,
        reviewer=reviewer,
        lang=lang,
        host=host,
        port=port,
        browser=browser,
        announce=lambda url: print(
            f"Review at {url}\nDecisions are saved immediately. Press Ctrl-C to stop.", flush=True
        ),
    )
    print(f"To update the reports: linepatrol report {folder}")


@app.command()
@expand_detector_options()
def serve(
    model: ModelOption = DEFAULT_MODEL,
    *,
    detector_options: ServeOptions,
    host: HostOption = DEFAULT_HOST,
    port: Annotated[
        int, Option(metavar="N", help="Port to bind; 0 selects a free port.")
    ] = DEFAULT_SERVICE_PORT,
    max_mb: Annotated[
        int, Option(metavar="N", help="Maximum upload size in megabytes.")
    ] = DEFAULT_MAX_UPLOAD_MB,
    queue: Annotated[
        int, Option(metavar="N", help="Maximum number of waiting requests; more get status 503.")
    ] = DEFAULT_QUEUE_SIZE,
) -> None:
    """Serve detection over HTTP."""
    linepatrol.serve(
        model,
        host=host,
        port=port,
        max_mb=max_mb,
        queue=queue,
        announce=lambda url: print(
            f"Serving at {url}\nPOST a photo to /detect. Press Ctrl-C to stop.", flush=True
        ),
        **detector_options,
    )
