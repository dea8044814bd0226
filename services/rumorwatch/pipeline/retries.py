"""Doing a step again until it succeeds."""

import logging
import sys
import threading
from collections.abc import Callable
from typing import TypeVar

import tenacity

from rumorwatch.errors import ContentionError, UnavailableError

log = logging.getLogger(__name__)
_T = TypeVar("_T")


def patiently(step: Callable[[], _T], stopping: threading.Event, attempts: int = sys.maxsize) -> _T:
    """Waits out a server that is down, until `stopping` is set or the attempts run out."""

    def report(state: tenacity.RetryCallState) -> None:
        error = state.outcome.exception() if state.outcome else None
        if isinstance(error, UnavailableError) and state.attempt_number % 20 == 1:
            log.warning("%s Waiting to try again.", error)

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type((UnavailableError, ContentionError)),
        wait=tenacity.wait_random_exponential(0.02, max=3),
        stop=tenacity.stop_when_event_set(stopping) | tenacity.stop_after_attempt(attempts),
        before_sleep=report,
        reraise=True,
    )(step)
