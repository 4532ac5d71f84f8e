"""Exponential backoff between retries."""

import logging
from threading import Event

_INITIAL_DELAY_SECONDS = 0.5

log = logging.getLogger(__name__)


def wait_with_backoff(
    failure: str, previous_delay_seconds: float, max_delay_seconds: float, stop_event: Event
) -> float:
    """Log `failure`, wait twice the previous delay or until `stop_event`, and return the delay.

    `previous_delay_seconds` is 0 for the first failure after a success.
    """
    delay_seconds = min(2 * previous_delay_seconds or _INITIAL_DELAY_SECONDS, max_delay_seconds)
    log.warning("%s. Retrying in %g s.", failure, delay_seconds)
    stop_event.wait(delay_seconds)
    return delay_seconds
