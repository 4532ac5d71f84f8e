"""Exceptions for expected failures. Each message is one line, written for the user."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


class RefusedError(Exception):
    """A job cannot run as requested. The message names the input, the cause and the fix."""


class FileError(RefusedError):
    """A file cannot be read. Jobs over many files record the error and continue."""

    def __init__(self, file: Path, cause: str) -> None:
        super().__init__(f"{file}: {cause}")
        self.file = file
        self.cause = cause

    def __reduce__(self) -> tuple[type[FileError], tuple[Path, str]]:
        return type(self), (self.file, self.cause)


class PhotoError(FileError):
    """A photo or video cannot be read."""


def capture_photo_error[**P, ResultT](
    function: Callable[P, ResultT],
) -> Callable[P, ResultT | PhotoError]:
    """Make `function` return a `PhotoError` instead of raising it, so that a map continues."""

    def call_function(*args: P.args, **kwargs: P.kwargs) -> ResultT | PhotoError:
        try:
            return function(*args, **kwargs)
        except PhotoError as error:
            return error

    return call_function


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Convert a failed import in the block to a `RefusedError` that says how to install `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise RefusedError(
            f"Required package '{error.name}' is not installed. "
            f"Run: {format_install_command(extra)}"
        ) from error


def format_install_command(extra: str) -> str:
    # linepatrol is already installed, so pip fetches only the dependencies of the extra.
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return f'{python} -m pip install "linepatrol[{extra}]"'
