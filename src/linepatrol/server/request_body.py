"""Reading a request body with timeouts, so that a slow client cannot hold a resource."""

import asyncio
import math
from collections.abc import AsyncGenerator

from starlette.requests import ClientDisconnect, Request

_STALL_TIMEOUT_SECONDS = 20


class IncompleteBodyError(Exception):
    """The client disconnected, or did not send the body in time."""


async def iterate_body_chunks(
    request: Request, min_bytes_per_second: int | None = None
) -> AsyncGenerator[bytes]:
    """Yield the body. After an initial allowance, it must average `min_bytes_per_second`."""
    stream, loop = request.stream(), asyncio.get_running_loop()
    deadline = loop.time() + _STALL_TIMEOUT_SECONDS
    while True:
        try:
            async with asyncio.timeout_at(deadline):
                chunk = await anext(stream, b"")
        except ClientDisconnect as error:
            raise IncompleteBodyError("The client disconnected.") from error
        except TimeoutError as error:
            rate = min_bytes_per_second
            raise IncompleteBodyError(
                f"The upload stalled for {_STALL_TIMEOUT_SECONDS} seconds"
                + (f", or fell that far behind {rate // 1000} kB/s." if rate else ".")
            ) from error
        if not chunk:
            return
        yield chunk
        earned_seconds = len(chunk) / min_bytes_per_second if min_bytes_per_second else math.inf
        deadline = min(deadline + earned_seconds, loop.time() + _STALL_TIMEOUT_SECONDS)
