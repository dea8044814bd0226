"""Batches from a source that is read on a thread, never far ahead."""

import queue
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Protocol, TypeVar

_BATCH_BYTES = 8_000_000
_READ_AHEAD = 128
_WAIT_SECONDS = 0.25


class _Sized(Protocol):
    @property
    def payload(self) -> bytes: ...


_T = TypeVar("_T", bound=_Sized)


def in_batches(records: Iterable[_T], size: int) -> Iterator[list[_T]]:
    """Batches bounded in count, bytes and time, so that a slow pipe's posts are not held back.

    What was read before a file broke off is given before the error is raised.
    """
    ahead: queue.Queue[_T | Exception | None] = queue.Queue(_READ_AHEAD)

    def read() -> None:
        try:
            for record in records:
                ahead.put(record)
            ahead.put(None)
        except Exception as error:  # noqa: BLE001
            ahead.put(error)

    threading.Thread(target=read, daemon=True).start()
    item = ahead.get()
    while not isinstance(item, Exception | None):
        batch, weight, due = [], 0, time.monotonic() + _WAIT_SECONDS
        with suppress(queue.Empty):
            while not isinstance(item, Exception | None):
                batch.append(item)
                weight += len(item.payload)
                if len(batch) == size or weight > _BATCH_BYTES:
                    break
                item = ahead.get(timeout=max(0, due - time.monotonic()))
        yield batch
        if not isinstance(item, Exception | None):
            item = ahead.get()
    if item is not None:
        raise item
