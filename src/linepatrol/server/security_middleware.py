"""Host, origin, token and body checks, and security headers.

Loopback servers need them too, because any page in the user's browser can reach a local port.
"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import quote

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from linepatrol.utils.coded_errors import ErrorCode, ErrorParameter

# A response keeps its own value of any of these.
_SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",  # Keep the photos out of the browser's disk cache.
}


@dataclass(frozen=True)
class AccessPolicy:
    allowed_hosts: frozenset[str]  # Host header values. Empty allows any, and requires a token.
    token: str | None
    cookie_name: str  # The cookie in which a browser stores the token.

    def matches_token(self, candidate: str | None) -> bool:
        return secrets.compare_digest((candidate or "").encode(), (self.token or "").encode())


class BodyPolicy(NamedTuple):
    max_bytes: int
    content_type: str = ""  # The required prefix of the Content-Type.


@dataclass(eq=False)
class SecurityMiddleware:
    app: ASGIApp
    policy: AccessPolicy
    get_body_policy: Callable[[str], BodyPolicy]  # By HTTP method.
    is_page: Callable[[str], bool]  # Whether a link on another site may open a path.
    public_path: str | None = None  # A path that requires no token.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if scope["type"] == "http":
            handler = self._intercept_request(Request(scope)) or self.app
            await handler(scope, receive, send_with_headers)
        elif scope["type"] == "lifespan":
            await self.app(scope, receive, send)

    def _intercept_request(self, request: Request) -> Response | None:
        """Return an error or a redirect, or None if `request` may reach the application."""
        policy, headers = self.policy, request.headers
        host = headers.get("host", "").lower()
        if policy.allowed_hosts and host not in policy.allowed_hosts:
            return _build_error_response(
                403, "forbidden", "The Host header does not name this server."
            )
        is_page = request.method == "GET" and self.is_page(request.scope["path"])
        is_cross_site = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        has_foreign_origin = headers.get("origin") not in (
            None,
            f"http://{host}",
            f"https://{host}",
        )
        if has_foreign_origin or (is_cross_site and not is_page):
            return _build_error_response(403, "forbidden", "Cross-origin requests are not allowed.")
        if policy.token and request.scope["path"] != self.public_path:
            if is_page and policy.matches_token(request.query_params.get("token")):
                response = RedirectResponse(_remove_token(request), 303)
                response.set_cookie(policy.cookie_name, policy.token, httponly=True, samesite="lax")
                return response
            bearer_token = headers.get("authorization", "").partition(" ")[2]
            cookie_token = request.cookies.get(policy.cookie_name)
            if not (policy.matches_token(bearer_token) or policy.matches_token(cookie_token)):
                message = (
                    "The token is missing or invalid. "
                    "Open /?token=TOKEN, or send the header 'Authorization: Bearer TOKEN'."
                )
                refusal = _build_error_response(401, "unauthorized", message)
                refusal.headers["WWW-Authenticate"] = "Bearer"
                return refusal
        if request.method in ("GET", "HEAD"):
            return None
        return _validate_body_headers(headers, self.get_body_policy(request.method))


def _remove_token(request: Request) -> str:
    """Return the request's URL without the token. With one leading slash, it names no host."""
    query = request.url.remove_query_params("token").query
    return f"/{quote(request.scope['path'].lstrip('/'))}?{query}".removesuffix("?")


def _validate_body_headers(headers: Headers, policy: BodyPolicy) -> Response | None:
    length = headers.get("content-length", "")
    if not length.isdecimal() or "transfer-encoding" in headers:
        message = "The request must have a Content-Length header."
        return _build_error_response(411, "invalid_request", message, field="Content-Length")
    if int(length) > policy.max_bytes:
        message = f"The body has {length} bytes, but the limit is {policy.max_bytes}."
        return _build_error_response(413, "body_too_large", message, limit=policy.max_bytes)
    if int(length) and not headers.get("content-type", "").startswith(policy.content_type):
        message = f"The Content-Type must be {policy.content_type}."
        return _build_error_response(415, "invalid_request", message, field="Content-Type")
    return None


def _build_error_response(
    status_code: int, code: ErrorCode, message: str, **parameters: ErrorParameter
) -> Response:
    return JSONResponse({"detail": message, "code": code, "params": parameters}, status_code)
