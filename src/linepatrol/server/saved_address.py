"""The port and token of the application's last start, with which an open page survives a restart.

They are kept in the user's state directory, because runs and workspaces are copied and shared.
"""

import hashlib
import os
import socket
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path

from linepatrol.server.config import DEFAULT_REVIEW_PORT
from linepatrol.server.listener import build_url_and_access_policy, open_listener
from linepatrol.server.security_middleware import AccessPolicy
from linepatrol.utils.config import StrictModel
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import write_atomically


class _SavedAddress(StrictModel):
    port: int = DEFAULT_REVIEW_PORT
    token: str | None = None


def open_application_listener(
    directory: Path, host: str, port: int | None
) -> tuple[socket.socket, str, AccessPolicy]:
    """Return the listener, URL and policy of the application on `directory`.

    Without `port`, it binds the last port, or else the default one, or else any free port.
    """
    name = hashlib.sha256(os.fsencode(directory)).hexdigest()[:16]
    path = user_state_path("linepatrol") / "addresses" / f"{name}.json"
    saved = _SavedAddress()
    with suppress(OSError, ValueError):
        saved = _SavedAddress.model_validate_json(path.read_bytes())
    ports = [saved.port, DEFAULT_REVIEW_PORT, 0] if port is None else [port]
    listener = _open_first_listener(host, ports)
    bound_host, bound_port = listener.getsockname()[:2]
    url, policy = build_url_and_access_policy(bound_host, bound_port, previous_token=saved.token)
    address = _SavedAddress(
        port=bound_port if port is None else saved.port, token=policy.token or saved.token
    )
    if address != saved:
        with suppress(OSError):  # The home directory of a container may be read-only.
            _save_address(address, path)
    return listener, url, policy


def _open_first_listener(host: str, ports: list[int]) -> socket.socket:
    for port in ports[:-1]:
        with suppress(RefusedError):
            return open_listener(host, port)
    return open_listener(host, ports[-1])


def _save_address(address: _SavedAddress, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path) as temporary_path:
        temporary_path.touch(mode=0o600)
        temporary_path.write_text(address.model_dump_json(), encoding="utf-8")
