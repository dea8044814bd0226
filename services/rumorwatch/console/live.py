"""Tells open pages when the queue has changed."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

import psycopg

from rumorwatch.errors import UnavailableError
from rumorwatch.store.database import connect

_LOOK_SECONDS, _GAP_SECONDS, _QUIET_SECONDS = 0.025, 0.2, 15
# The browser then connects again, and so shows its login again.
_STREAM_SECONDS = 120


class Changes(threading.Thread):
    def __init__(self, url: Callable[[], str], stopping: threading.Event) -> None:
        super().__init__(name="changes", daemon=True)
        self._url, self._stopping, self._count = url, stopping, 0

    def run(self) -> None:
        while not self._stopping.is_set():
            with suppress(UnavailableError, psycopg.OperationalError), connect(self._url()) as db:
                db.execute("LISTEN cases")
                self._count += 1  # Any may have been missed.
                while not self._stopping.is_set():
                    for _ in db.notifies(timeout=0.5):
                        self._count += 1
            self._stopping.wait(1)

    async def events(self) -> AsyncIterator[str]:
        """Server-sent events. One comes at once, since the page may be old by now."""
        seen, told_at, ends_at = -1, 0.0, time.monotonic() + _STREAM_SECONDS
        yield "retry: 300\n\n"
        while not self._stopping.is_set() and (now := time.monotonic()) < ends_at:
            if seen != self._count:
                seen, told_at = self._count, now
                yield "data: changed\n\n"
                await asyncio.sleep(_GAP_SECONDS)
            elif now - told_at > _QUIET_SECONDS:
                told_at = now
                yield ":\n\n"
            await asyncio.sleep(_LOOK_SECONDS)
