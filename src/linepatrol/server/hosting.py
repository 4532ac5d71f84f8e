"""`app`, `review` and `serve`, which host an application on a TCP port until Ctrl-C."""

import os
import threading
import webbrowser
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from linepatrol.inference.config import DEFAULT_MODEL, DetectorConfig, ServeOptions
from linepatrol.inference.detector import load_detector
from linepatrol.reports.i18n import Translator
from linepatrol.reviewing.grading import load_grading_rules
from linepatrol.server.application import create_application
from linepatrol.server.background import run_background_tasks
from linepatrol.server.base_map import BaseMap
from linepatrol.server.config import (
    DEFAULT_HOST,
    DEFAULT_MAX_UPLOAD_MB,
    DEFAULT_QUEUE_SIZE,
    DEFAULT_SERVICE_PORT,
    DEFAULT_WORKSPACE,
)
from linepatrol.server.context import ApplicationContext, PageOptions
from linepatrol.server.detection_app import create_detection_app
from linepatrol.server.interpreter_tuning import reduce_interpreter_pauses
from linepatrol.server.listener import build_url_and_access_policy, open_listener, run_server
from linepatrol.server.saved_address import open_application_listener
from linepatrol.server.workspace import Workspace, resolve_roots
from linepatrol.storage.run_store import open_run
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import PathLike, to_path_list


def app(
    workspace: PathLike = DEFAULT_WORKSPACE,
    *,
    roots: PathLike | Iterable[PathLike] = (),
    base_map: PathLike | None = None,
    reviewer: str | None = None,
    lang: str | None = None,
    host: str = DEFAULT_HOST,
    port: int | None = None,
    browser: bool = True,
    announce: Callable[[str], None] = print,
) -> None:
    """Serve the application on `workspace` until Ctrl-C. `announce` receives its URL.

    Its users can choose files under `roots`, by default the working directory. `base_map` is an
    MBTiles file with raster tiles.
    """
    options = _build_page_options(reviewer, lang, base_map)
    context = ApplicationContext.from_workspace(
        Workspace(Path(workspace), to_path_list(roots) or [Path.cwd()]), options
    )
    _host_application(context, host, port, browser, announce)


def review(
    folder: PathLike,
    *,
    roots: PathLike | Iterable[PathLike] = (),
    base_map: PathLike | None = None,
    reviewer: str | None = None,
    lang: str | None = None,
    host: str = DEFAULT_HOST,
    port: int | None = None,
    browser: bool = True,
    announce: Callable[[str], None] = print,
) -> None:
    """Serve the application on the run in `folder` until Ctrl-C. `announce` receives its URL.

    Its users can add camera directories under `roots`, by default the working directory.
    """
    with open_run(Path(folder)) as store:
        load_grading_rules(store)  # Refuse an invalid run at start-up, not on the page.
    options = _build_page_options(reviewer, lang, base_map)
    options = replace(options, roots=tuple(resolve_roots(to_path_list(roots) or [Path.cwd()])))
    context = ApplicationContext.from_run(Path(folder), options)
    _host_application(context, host, port, browser, announce)


def serve(
    model: PathLike = DEFAULT_MODEL,
    *,
    host: str = DEFAULT_HOST,
    port: int = DEFAULT_SERVICE_PORT,
    max_mb: int = DEFAULT_MAX_UPLOAD_MB,
    queue: int = DEFAULT_QUEUE_SIZE,
    announce: Callable[[str], None] = print,
    **options: Unpack[ServeOptions],
) -> None:
    """Serve detection over HTTP until Ctrl-C. `announce` receives the URL.

    The environment variable `LINEPATROL_TOKEN` sets the access token. `options` are
    `defect_model`, `effort`, `runtime` and `device`, as for `load`.
    """
    detector_config = DetectorConfig.from_options(model, options, ServeOptions)
    if max_mb < 1 or queue < 0:
        raise RefusedError(
            f"Option --max-mb is {max_mb} and --queue is {queue}. "
            "Pass a --max-mb of 1 or more and a --queue of 0 or more."
        )
    with open_listener(host, port or 0) as listener:
        detector = load_detector(detector_config)
        token = os.environ.get("LINEPATROL_TOKEN", "").strip()
        bound_host, bound_port = listener.getsockname()[:2]
        url, policy = build_url_and_access_policy(bound_host, bound_port, token)
        service = create_detection_app(detector, policy, max_mb=max_mb, queue_size=queue)
        run_server(service, listener, on_start=lambda: announce(url))


def _build_page_options(
    reviewer: str | None, lang: str | None, base_map: PathLike | None
) -> PageOptions:
    return PageOptions(
        reviewer,
        Translator(lang).language if lang else None,
        BaseMap(Path(base_map)) if base_map else None,
    )


def _host_application(
    context: ApplicationContext,
    host: str,
    port: int | None,
    opens_browser: bool,
    announce: Callable[[str], None],
) -> None:
    def open_page() -> None:
        announce(url)
        if opens_browser:  # A text-mode browser would block the calling thread.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    listener, url, policy = open_application_listener(context.directory, host, port)
    with listener, reduce_interpreter_pauses(), run_background_tasks(context):
        application = create_application(context, policy)
        run_server(application, listener, open_page, context.events.close_streams)
