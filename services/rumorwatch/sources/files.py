"""Records from a file, a folder or standard input, in any layout and from any platform."""

import io
import json
import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import msgspec
from tqdm import tqdm

from rumorwatch.errors import BadRecordError, UserError
from rumorwatch.records import Notify, Record, storable
from rumorwatch.sources import layouts, unpacking
from rumorwatch.sources.columns import Columns
from rumorwatch.sources.layouts import Item
from rumorwatch.sources.platforms import reddit
from rumorwatch.sources.platforms.recognising import Refused, converted, recognise
from rumorwatch.sources.platforms.texts import Fields

log = logging.getLogger(__name__)

ORDINARY = Columns()
_MOST_BAD, _BUFFER = 10_000, 2**20
_ENDINGS = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".gz", ".zst", ".bz2", ".xz")


def source_name(path: Path) -> str:
    return "stdin" if str(path) == "-" else storable(str(path.resolve()))


def to_record(
    source: str, item: Item, found: Fields | Refused, notify: Notify = "all", name: str = ""
) -> Record:
    """`found` is one of the things that the item holds."""
    value, reason = found if isinstance(found, Refused) else (found, None)
    payload = item.raw if item.raw and value is item.value else _as_json(value)
    if reason:
        return Record(source, item.position, payload, reason, import_name=name)
    return Record(source, item.position, payload, None, notify, name, value)


def _as_json(value: object) -> bytes:
    if isinstance(value, BadRecordError):
        return b""
    try:
        return msgspec.json.encode(value)
    except UnicodeError:  # half an emoji
        return json.dumps(value, default=str).encode()
    except RecursionError:
        return b""


def _found_in(item: Item, columns: Columns | None) -> Iterable[Fields | Refused]:
    if isinstance(item.value, BadRecordError):
        return [Refused(item.value, str(item.value))]
    if not columns:
        return [item.value]
    if item.is_row:
        is_reddit = "link_id" in item.value and "body" in item.value
        return converted(reddit.of_thing if is_reddit else columns.of_row, item.value)
    return recognise(item.value, columns)


def _records(
    source: str, items: Iterable[Item], columns: Columns | None, notify: Notify, name: str
) -> Iterator[Record]:
    bad = 0
    for item in items:
        for found in _found_in(item, columns):
            yield (record := to_record(source, item, found, notify, name))
            if (bad := bad + 1 if record.refusal else 0) == _MOST_BAD:
                raise UserError(f"{source} has {bad:,} bad records in a row, which is the limit.")


def read_stream(
    file: io.BufferedIOBase,
    source: str,
    notify: Notify,
    name: str,
    columns: Columns | None = ORDINARY,
    progress: Callable[[int], object] = lambda _: None,
) -> Iterator[Record]:
    try:
        if isinstance(file, io.BufferedReader) and file.seekable() and file.peek()[:4] == b"PAR1":
            items = layouts.parquet_items(source, file, progress)
        else:
            items = layouts.items(source, unpacking.unpacked(file, source, progress), columns)
        yield from _records(source, items, columns, notify, name)
    except unpacking.ERRORS as error:
        problem = getattr(error, "strerror", None) or error
        raise UserError(f"Cannot read {source}: {problem}") from None


def _files(folder: Path) -> list[Path]:
    every = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not any(part[0] == "." for part in path.relative_to(folder).parts)
    ]
    if others := [path for path in every if path.suffix and path.suffix.lower() not in _ENDINGS]:
        log.info("Passing over %d files of other kinds, such as %r.", len(others), others[0].name)
    if not (files := sorted({*every} - {*others})):
        raise UserError(f"{folder} holds no JSON, CSV, TSV or Parquet file.")
    return files


def read_records(
    path: Path, notify: bool = False, name: str = "", columns: Columns | None = ORDINARY
) -> Iterator[Record]:
    """Shows progress on a terminal. With no `columns`, values are given as they are.

    With `notify`, even old posts may page someone. `name` is that of the import.
    """
    files = _files(path) if str(path) != "-" and path.is_dir() else [path]
    size, faults = sum(file.stat().st_size for file in files if file.is_file()), []
    pages: Notify = "all" if notify else "recent"
    with tqdm(total=size, unit="B", unit_scale=True, leave=False, disable=not size or None) as bar:
        for file in files:
            source = source_name(file)
            try:
                raw = io.FileIO(0 if source == "stdin" else file)
                with io.BufferedReader(raw, _BUFFER) as opened:
                    yield from read_stream(opened, source, pages, name, columns, bar.update)
            except (UserError, OSError) as error:
                faults.append(str(error))
    if faults:
        more = [f"And {len(faults) - 10:,} more files."] if len(faults) > 10 else []
        raise UserError("\n".join(faults[:10] + more))
