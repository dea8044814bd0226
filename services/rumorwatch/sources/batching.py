"""Batches from a source that is read on a thread, never far ahead."""

import queue
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Protocol, TypeVar

_BATCH_BYTES = 8_000_000
_WAIT_SECONDS = 0.25


class _Sized(Protocol):
    @property
    def payload(self) -> bytes: ...


_T = TypeVar("_T", bound=_Sized)


def in_batches(records: Iterable[_T], size: int) -> Iterator[list[_T]]:
    """Batches bounded in count, bytes and time, so that a slow pipe's posts are not held back.

    What was read before a file broke off is given before the error is raised.
    """
    ahead, has_room = queue.SimpleQueue[_T | Exception | None](), threading.Event()
    taken = 0  # bytes

    def read() -> None:
        given = 0
        try:
            for record in records:
                ahead.put(record)
                given += len(record.payload)
                while ahead.qsize() >= size or given - taken > _BATCH_BYTES:
                    has_room.wait()
                    has_room.clear()
            ahead.put(None)
        except Exception as error:  # noqa: BLE001
            ahead.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        batch, weight, due = list[_T](), 0, None
        with suppress(queue.Empty):
            while len(batch) < size and weight <= _BATCH_BYTES:
                item = ahead.get(timeout=due and max(0, due - time.monotonic()))
                if item is None or isinstance(item, Exception):
                    yield from [batch] if batch else []
                    if item:
                        raise item
                    return
                batch.append(item)
                due, weight = due or time.monotonic() + _WAIT_SECONDS, weight + len(item.payload)
                taken += len(item.payload)
                if ahead.empty():
                    has_room.set()
        has_room.set()
        yield batch
