"""The console entry point, which converts errors to a one-line message and an exit code."""

import errno
import gc
import glob
import os
import re
import sys
from typing import NoReturn

import typer

from linepatrol.cli.app import app
from linepatrol.cli.options import EXIT_REFUSED
from linepatrol.utils.allocator import limit_arena_count, retain_freed_images
from linepatrol.utils.concurrency import get_core_count
from linepatrol.utils.errors import RefusedError

_EXIT_INTERRUPTED = 130
_RESUME_HINTS = {
    "train": "Run the same command with --resume to continue from the last checkpoint.",
    **dict.fromkeys(
        ("inspect", "watch", "compare", "search-scales", "data convert", "data split"),
        "Completed work is saved; run the same command to continue.",
    ),
}


def main() -> NoReturn:
    # A file name that the console cannot encode must not fail a job that has already finished.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    arguments = sys.argv[1:]
    command = " ".join(arguments[: 2 if arguments[:1] == ["data"] else 1])
    if command == "detect":  # The other commands would peak about 30 MB higher.
        retain_freed_images()
    elif command == "watch":
        limit_arena_count(get_core_count())
    resume_hint = _RESUME_HINTS.get(command, "Run the command again.")
    if os.name == "nt" and command != "watch":  # `watch` interprets patterns itself.
        arguments = expand_wildcards(arguments)
    try:
        exit_code = app(arguments, prog_name="linepatrol", standalone_mode=False)
        if exit_code == _EXIT_INTERRUPTED:
            _exit_with_error(f"The command was stopped by Ctrl-C. {resume_hint}", exit_code)
        sys.exit(exit_code)
    except typer.TyperException as error:
        message = re.sub(r"\S+:\S*@", "...@", error.format_message())  # Redact URL credentials.
        _exit_with_error(f"{message.rstrip('.')}. See --help.")
    except RefusedError as error:
        _exit_with_error(str(error))
    except OSError as error:
        if error.errno == errno.ENOSPC:  # Omit `error.filename`: it may be the source of a copy.
            _exit_with_error(f"The disk is full. Free some space. {resume_hint}")
        prefix = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        _exit_with_error(
            f"{prefix}{error.strerror or error}. Check the path, its permissions and disk space."
        )
    finally:
        if "torch" not in sys.modules:  # Its libraries warn about objects that are never freed.
            gc.freeze()  # Skip the slow garbage collection at interpreter exit.


def expand_wildcards(arguments: list[str]) -> list[str]:
    """Expand `*` and `?`, which Windows shells leave to each program.

    Typer's own expansion would also treat `Flight [1]` as a pattern.
    """
    matches = (
        sorted(glob.glob(argument.replace("[", "[[]"))) if re.search(r"[*?]", argument) else []  # noqa: PTH207
        for argument in arguments
    )
    return [
        path
        for argument, paths in zip(arguments, matches, strict=True)
        for path in paths or [argument]
    ]


def _exit_with_error(message: str, exit_code: int = EXIT_REFUSED) -> NoReturn:
    print(f"linepatrol: {' '.join(message.splitlines())}", file=sys.stderr)
    sys.exit(exit_code)
