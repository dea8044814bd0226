"""What a live source gives, and reading one through every failure."""

import logging
import random
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from rumorwatch.errors import UnavailableError, UserError
from rumorwatch.sources.live.api import Api, RefusedError
from rumorwatch.sources.platforms.recognising import Refused
from rumorwatch.sources.platforms.texts import Fields

log = logging.getLogger(__name__)

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60


class Event(NamedTuple):
    """With nothing in it, it is a sign of life."""

    payload: bytes = b""
    found: Sequence[Fields | Refused] = ()
    # Where to resume once it is safe.
    position: str | None = None


class LiveSource(Protocol):
    # With no secret in it.
    address: str
    name: str
    platform: str
    api: Api
    asked_at_once: int

    def connect(self, position: str | None) -> Iterator[Event]:
        """The events of one connection."""

    def ancestors(self, missing: Mapping[str, str]) -> list[Fields | Refused]:
        """In one request. Each missing id comes with that of a reply under it."""


def endless(source: LiveSource, position: str | None) -> Iterator[Event]:
    """A refusal ends it only at the start. Later, a proxy may be standing in for the server."""
    pause, has_worked = _FIRST_PAUSE, False
    while True:
        began, was, problem = time.monotonic(), position, f"{source.name} closed the connection."
        try:
            for event in source.connect(position):
                position, has_worked = event.position or position, True
                yield event
        except (UnavailableError, RefusedError) as error:
            if isinstance(error, RefusedError) and not has_worked:
                raise UserError(str(error)) from None
            problem = str(error)
        if position != was or time.monotonic() - began > _LONGEST_PAUSE:
            pause = _FIRST_PAUSE
        log.warning("%s Connecting again in %g s.", problem, pause)
        time.sleep(pause * random.uniform(1, 1.25))
        pause = min(2 * pause, _LONGEST_PAUSE)
