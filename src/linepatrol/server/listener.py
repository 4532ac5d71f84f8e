"""Binding a TCP port, choosing its access policy, and serving an ASGI application on it."""

import ipaddress
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import override

import uvicorn
from starlette.types import ASGIApp

from linepatrol.server.security_middleware import AccessPolicy
from linepatrol.utils.errors import RefusedError


def open_listener(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        cause = getattr(error, "strerror", None) or error
        raise RefusedError(
            f"Cannot listen on host '{host}', port {port}: {cause}. Pass another --host or --port."
        ) from error
    # Nagle's algorithm would delay each response by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def build_url_and_access_policy(
    host: str, port: int, token: str | None = None, previous_token: str | None = None
) -> tuple[str, AccessPolicy]:
    """Return the URL to announce and the policy.

    A non-loopback `host` always requires a token: `token`, `previous_token` or a new one.
    """
    address = ipaddress.ip_address(host)
    cookie_name = f"linepatrol-{port}"
    hostname = f"[{host}]" if address.version == 6 else host
    if address.is_loopback and not token:
        hosts = frozenset(f"{name}:{port}".removesuffix(":80") for name in (hostname, "localhost"))
        return f"http://{hostname}:{port}/", AccessPolicy(hosts, None, cookie_name)
    hostname = socket.gethostname() if address.is_unspecified else hostname
    required_token = token or previous_token or secrets.token_urlsafe(24)
    # The URL is logged, so it contains a placeholder instead of a token that the user configured.
    url = f"http://{hostname}:{port}/?token={'LINEPATROL_TOKEN' if token else required_token}"
    return url, AccessPolicy(frozenset(), required_token, cookie_name)


def run_server(
    app: ASGIApp,
    listener: socket.socket,
    on_start: Callable[[], None],
    on_shutdown: Callable[[], None] = lambda: None,
) -> None:
    """Serve until Ctrl-C. `on_shutdown` runs before the server waits for open responses."""

    class Server(uvicorn.Server):
        @override
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            on_shutdown()
            await super().shutdown(sockets)

    config = uvicorn.Config(
        app, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=2
    )
    with suppress(KeyboardInterrupt):
        on_start()
        Server(config).run([listener])
