"""What the transports have in common. Their URLs may contain secrets, and are never logged."""

import ssl
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import SplitResult, urlsplit

from linepatrol.storage.camera_records import Message
from linepatrol.utils.errors import RefusedError

TIMEOUT_SECONDS = 10


class DeliveryFailure(NamedTuple):
    # "unavailable" concerns the receiver, so later messages wait. The others concern one message.
    kind: Literal["unavailable", "retryable", "permanent"]
    cause: str


type Transport = Callable[[Message], DeliveryFailure | None]  # Returns None on success.


def parse_url(setting_name: str, url: str, schemes: Sequence[str]) -> SplitResult:
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in schemes and parts.hostname and parts.port != 0
        (parts.hostname or "").encode("idna")
    except ValueError:
        is_valid = False
    if not is_valid or not (url.isascii() and url.isprintable()) or " " in url:
        raise RefusedError(
            f"The {setting_name} is not an {' or '.join(f'{scheme}://' for scheme in schemes)} URL "
            "in ASCII without spaces. Correct it."
        )
    return parts


def create_tls_context(ca_file: str | Path | None) -> ssl.SSLContext:
    """Return a context that verifies against `ca_file`, or else the system's certificates."""
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise RefusedError(
            f"Cannot read a certificate from ca_file '{ca_file}': {error.strerror}. "
            "Pass a file in PEM format."
        ) from error
