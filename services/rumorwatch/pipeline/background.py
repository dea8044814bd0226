"""Slow work that waits in Postgres: doing it on a thread, and waiting for it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

from rumorwatch.pipeline.retries import patiently
from rumorwatch.store.database import Connection, Database

log = logging.getLogger(__name__)

_POLL_SECONDS, _NOTICE_SECONDS = 0.5, 30


def await_queue(
    database: Database, name: str, count: Callable[[Connection], int], step: Callable[[], bool]
) -> None:
    """Returns once `count` is zero. `step` does a little of the work, and says if there was any."""

    def waiting() -> int:
        with database.transaction() as db:
            return count(db)

    told_at = time.monotonic()
    with tqdm(desc=name, leave=False, disable=None, delay=1) as progress:
        while left := patiently(waiting, threading.Event()):
            progress.total = max(progress.total or 0, left)
            progress.update(progress.total - left - progress.n)
            if progress.disable and time.monotonic() - told_at > _NOTICE_SECONDS:
                log.info("Still waiting for %s: %d.", name, left)
                told_at = time.monotonic()
            # Counting reads the whole queue, so it is done once in several steps.
            if not all(step() for _ in range(10)):
                time.sleep(_POLL_SECONDS)


@contextmanager
def in_background(
    name: str, step: Callable[[], bool], stopping: threading.Event, poll: float = _POLL_SECONDS
) -> Iterator[None]:
    def run() -> None:
        while not stopping.is_set():
            try:
                if not step():
                    stopping.wait(poll)
            except Exception:
                if not stopping.is_set():
                    log.exception("The work on %s failed. It stays queued.", name)
                    stopping.wait(5)

    thread = threading.Thread(target=run, name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(10)
