"""Records from a JSON Lines file, plain or gzip, or from standard input."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

from tqdm import tqdm

from rumorwatch.errors import UserError
from rumorwatch.records import MAX_RECORD_BYTES, TOO_LARGE, Record, storable

_KEPT_OF_OVERSIZED = 4_096
_BATCH_BYTES = 8_000_000


def source_name(path: Path) -> str:
    return "stdin" if str(path) == "-" else storable(str(path.resolve()))


def read_records(path: Path) -> Iterator[Record]:
    """Every line that is not blank. Shows progress on a terminal."""
    source = source_name(path)
    try:
        with sys.stdin.buffer if source == "stdin" else path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size if file.seekable() else 0
            with tqdm(
                total=size, unit="B", unit_scale=True, leave=False, disable=None if size else True
            ) as progress:
                stream = gzip.GzipFile(fileobj=file) if path.suffix.lower() == ".gz" else file
                lines = io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape")
                for record in _records(source, lines):
                    yield record
                    if size and record.position % 256 == 0:
                        progress.update(file.tell() - progress.n)
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or error}"
        ) from None


def _records(source: str, lines: io.TextIOWrapper) -> Iterator[Record]:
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
            yield Record(source, number, payload)


def in_batches(records: Iterable[Record], size: int) -> Iterator[list[Record]]:
    """Batches bounded in count and bytes. What was read before a file broke off is still given."""
    batch: list[Record] = []
    weight = 0
    try:
        for record in records:
            batch.append(record)
            weight += len(record.payload)
            if len(batch) == size or weight > _BATCH_BYTES:
                yield batch
                batch, weight = [], 0
    except UserError:
        if batch:
            yield batch
        raise
    if batch:
        yield batch
