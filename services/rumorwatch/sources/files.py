"""Records from a JSON Lines file, plain or gzip, or from standard input."""

import gzip
import io
import os
import queue
import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from tqdm import tqdm

from rumorwatch.errors import UserError
from rumorwatch.records import MAX_RECORD_BYTES, TOO_LARGE, Notify, Record, storable

_KEPT_OF_OVERSIZED = 4_096
_BATCH_BYTES = 8_000_000
_READ_AHEAD = 128
_WAIT_SECONDS = 0.25


def source_name(path: Path) -> str:
    return "stdin" if str(path) == "-" else storable(str(path.resolve()))


def read_records(path: Path, notify: bool = False) -> Iterator[Record]:
    """Every line that is not blank. Shows progress on a terminal.

    With `notify`, even old posts may page someone.
    """
    source = source_name(path)
    try:
        with open(0 if source == "stdin" else path, "rb") as file:  # noqa: PTH123
            size = os.fstat(file.fileno()).st_size if file.seekable() else 0
            with tqdm(
                total=size, unit="B", unit_scale=True, leave=False, disable=None if size else True
            ) as progress:
                stream = gzip.GzipFile(fileobj=file) if path.suffix.lower() == ".gz" else file
                lines = io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape")
                for record in _records(source, lines, "all" if notify else "recent"):
                    yield record
                    if size and record.position % 256 == 0:
                        progress.update(file.tell() - progress.n)
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or error}"
        ) from None


def _records(source: str, lines: io.TextIOWrapper, notify: Notify) -> Iterator[Record]:
    for number in count(1):
        line = lines.readline(MAX_RECORD_BYTES + 1)
        if not line:
            return
        payload = line.removesuffix("\n").encode("utf-8", "surrogateescape")
        if len(payload) > MAX_RECORD_BYTES:
            while line and not line.endswith("\n"):
                line = lines.readline(MAX_RECORD_BYTES)
            yield Record(source, number, payload[:_KEPT_OF_OVERSIZED], TOO_LARGE)
        elif line.strip():
            yield Record(source, number, payload, notify=notify)


def in_batches(records: Iterable[Record], size: int) -> Iterator[list[Record]]:
    """Batches bounded in count, bytes and time, so that a slow pipe's posts are not held back.

    What was read before a file broke off is given before the error is raised.
    """
    ahead: queue.Queue[Record | Exception | None] = queue.Queue(_READ_AHEAD)

    def read() -> None:
        try:
            for record in records:
                ahead.put(record)
            ahead.put(None)
        except Exception as error:  # noqa: BLE001
            ahead.put(error)

    threading.Thread(target=read, daemon=True).start()
    item = ahead.get()
    while isinstance(item, Record):
        batch, weight, due = [], 0, time.monotonic() + _WAIT_SECONDS
        with suppress(queue.Empty):
            while isinstance(item, Record):
                batch.append(item)
                weight += len(item.payload)
                if len(batch) == size or weight > _BATCH_BYTES:
                    break
                item = ahead.get(timeout=max(0, due - time.monotonic()))
        yield batch
        if isinstance(item, Record):
            item = ahead.get()
    if item is not None:
        raise item
