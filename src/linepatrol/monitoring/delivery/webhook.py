"""The webhook transport. It uses urllib, because httpx logs the URL of every request."""

import urllib.request
from base64 import b64encode
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import SplitResult, unquote

from linepatrol.monitoring.delivery.transport import (
    TIMEOUT_SECONDS,
    DeliveryFailure,
    create_tls_context,
    parse_url,
)
from linepatrol.storage.camera_records import Message

_UNAVAILABLE_STATUSES = {408, 429, 502, 503, 504}
# These can pass once the receiver is deployed or its login corrected. Other 4xx statuses cannot.
_RETRYABLE_CLIENT_STATUSES = {401, 403, 404, 407, 425}


class _NoRedirectHandler(urllib.request.HTTPRedirectHandler):
    """A redirect would turn the POST into a GET, which loses the message with status 200."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class WebhookTransport:
    """Posts messages to `url`, through `proxy` if given. The environment's proxies are ignored."""

    def __init__(self, url: str, proxy: str | None = None, ca_file: str | None = None) -> None:
        parts = parse_url("webhook", url, ("http", "https"))
        self._url = parts._replace(netloc=_get_host(parts)).geturl()
        self._proxy = parse_url("proxy", proxy, ("http",)) if proxy else None
        self._headers = {"Content-Type": "application/json"}
        self._headers |= _build_login_header("Authorization", parts)
        if self._proxy:
            self._headers |= _build_login_header("Proxy-Authorization", self._proxy)
        self._opener = urllib.request.build_opener(
            _NoRedirectHandler,
            urllib.request.ProxyHandler({}),
            urllib.request.HTTPSHandler(context=create_tls_context(ca_file)),
        )

    def __call__(self, message: Message) -> DeliveryFailure | None:
        headers = self._headers | {"Idempotency-Key": message.idempotency_key}
        request = urllib.request.Request(self._url, message.payload.encode(), headers)
        if self._proxy:  # A `ProxyHandler` would obey `no_proxy` in the environment.
            request.set_proxy(_get_host(self._proxy), "http")
        try:
            self._opener.open(request, timeout=TIMEOUT_SECONDS).close()
        except HTTPError as error:
            error.close()
            return _classify_status(error.code)
        except (OSError, HTTPException) as error:
            # Only the type is reported, because the error's text may quote the URL.
            return DeliveryFailure("unavailable", type(getattr(error, "reason", error)).__name__)
        return None


def _classify_status(status: int) -> DeliveryFailure:
    if status in _UNAVAILABLE_STATUSES:
        return DeliveryFailure("unavailable", f"status {status}")
    is_permanent = 400 <= status < 500 and status not in _RETRYABLE_CLIENT_STATUSES
    return DeliveryFailure("permanent" if is_permanent else "retryable", f"status {status}")


def _get_host(parts: SplitResult) -> str:
    return parts.netloc.rpartition("@")[2]


def _build_login_header(header_name: str, parts: SplitResult) -> dict[str, str]:
    credentials = unquote(parts.netloc.rpartition("@")[0])
    return {header_name: f"Basic {b64encode(credentials.encode()).decode()}"} if credentials else {}
