"""The values of a file, one at a time: JSON Lines, JSON documents, tables and Parquet."""

import io
import json
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import IO, Any, NamedTuple

from rumorwatch import tables
from rumorwatch.errors import BadRecordError, UserError
from rumorwatch.records import check_digits, parse_line
from rumorwatch.sources.columns import Columns
from rumorwatch.sources.unpacking import check_ratio

# Of a line, or of one value of a document. A page of an API holds hundreds of posts.
MOST_CHARACTERS = 32_000_000
_BLOCK = 2**20
_DOCUMENT = re.compile(r"\s*(\[\s*([{\[\]]|\Z)|\{)")
_BETWEEN = re.compile(r"[\s,\[\]\ufeff]*")


class Item(NamedTuple):
    # A line, or a value's number.
    position: int
    # A BadRecordError if it could not be read.
    value: Any
    # As it was written, if it had a line of its own.
    raw: bytes | None = None
    is_row: bool = False


def _too_long(source: str, place: str) -> UserError:
    return UserError(
        f"{source}: {place} is over the limit of {MOST_CHARACTERS:,} characters. "
        "Save it as JSON Lines, with a post a line."
    )


def _lines(source: str, head: list[str], text: IO[str]) -> Iterator[str]:
    """The head's pieces are at most a block long."""
    read = io.StringIO("".join(head), "").readlines()
    if read and not read[-1].endswith(("\n", "\r")):
        read[-1] += text.readline(MOST_CHARACTERS)
    for line in chain(read, iter(partial(text.readline, MOST_CHARACTERS + 1), "")):
        if len(line) > MOST_CHARACTERS:
            raise _too_long(source, "a line")
        yield line


def _json_lines(source: str, lines: Iterable[bytes]) -> Iterator[Item]:
    for number, line in enumerate(lines, 1):
        if len(line) > MOST_CHARACTERS:
            raise _too_long(source, "a line")
        if not line.isspace():
            raw = line.rstrip(b"\r\n")
            try:
                yield Item(number, parse_line(raw), raw)
            except BadRecordError as error:
                yield Item(number, error, raw)


def _document(source: str, held: str, text: IO[str]) -> Iterator[Item]:
    """Each object, whether it stands alone or in an array. Only one is in memory at a time."""
    decode, at, number, depth = json.JSONDecoder(strict=False).raw_decode, 0, 1, 0
    while True:
        between = _BETWEEN.match(held, at) or [""]
        at, depth = at + len(between[0]), depth + between[0].count("[") - between[0].count("]")
        try:
            if depth > 100:
                raise RecursionError
            value, end = decode(held, at)
        except json.JSONDecodeError as error:
            # It may only be cut short by the end of what has been read.
            cut = error.msg.startswith("Unterminated") or error.pos > len(held) - 16
            if cut and len(held) - at > MOST_CHARACTERS:
                raise _too_long(source, f"value {number:,}") from None
            if cut and (more := text.read(max(_BLOCK, len(held) - at))):
                held, at = held[at:] + more, 0
                continue
            if at == len(held) and not depth:
                return
            problem = "the file ends too soon" if cut else error.msg.removesuffix(" at")
            raise UserError(f"{source}: broken JSON in value {number:,}: {problem}.") from None
        except (RecursionError, ValueError):
            raise UserError(
                f"{source}: value {number:,} is nested too deeply, or has too long a number."
            ) from None
        if not (written := held[at:end]).isascii():
            try:
                written.encode()
            except UnicodeEncodeError:
                value = BadRecordError("not UTF-8; save it as UTF-8")
        yield Item(number, value)
        at, number = end, number + 1


def _encoded(line: str) -> bytes:
    return line.encode("utf-8", "surrogateescape")


def _is_json(line: bytes) -> bool:
    with suppress(BadRecordError):
        return isinstance(parse_line(line), dict)
    return False


def _table(source: str, rows: Iterator[tables.Found], columns: Columns) -> Iterator[Item]:
    first = list(islice(rows, tables.HEAD_LINES))
    if sound := [row for _, row in first if isinstance(row, dict)]:
        columns.check(sound[0], source)
        for name in ("id", "parent_id"):
            check_digits(source, [columns.id_in(row, name) for row in sound])
    return (Item(line, row, is_row=True) for line, row in chain(first, rows))


def _parquet(source: str, stream: IO[bytes], progress: Callable[[int], object]) -> Iterator[Item]:
    import pyarrow
    from pyarrow import parquet

    def as_text(column: Any) -> Any:
        kinds = pyarrow.types.is_temporal, pyarrow.types.is_decimal, pyarrow.types.is_binary
        try:
            return column.cast("string") if any(kind(column.type) for kind in kinds) else column
        except pyarrow.ArrowInvalid:  # Bytes that are no text, such as a digest.
            return pyarrow.nulls(len(column))

    try:
        file = parquet.ParquetFile(stream, buffer_size=_BLOCK, pre_buffer=False)
        size, rows, number, read = stream.seek(0, io.SEEK_END), file.metadata.num_rows, 0, 0
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_ratio(source, size, whole := sum(group.total_byte_size for group in groups))
        # In a file that packs so well, one long value may stand in every row.
        for batch in file.iter_batches(256 if whole < 50 * size else 1, use_threads=False):
            check_ratio(source, size, read := read + batch.nbytes)
            progress(size * len(batch) // rows)
            plain = pyarrow.record_batch(list(map(as_text, batch.columns)), batch.schema.names)
            for row in plain.to_pylist():
                yield Item(number := number + 1, _undone_floats(row))
    except (pyarrow.ArrowException, UnicodeDecodeError) as error:
        raise UserError(f"Cannot read {source} as Parquet: {error}") from None


def _undone_floats(row: dict[str, Any]) -> dict[str, Any]:
    """A data frame makes floats of a column of ids with a gap. Short ones survive that."""
    for name, value in row.items():
        if type(value) is float and (value != value or (value.is_integer() and value < 2**53)):
            row[name] = int(value) if value == value else None
    return row


def parquet_items(
    source: str, stream: IO[bytes], progress: Callable[[int], object]
) -> Iterator[Item]:
    """Its index is at its end, so what cannot seek is copied first."""
    if stream.seekable():
        yield from _parquet(source, stream, progress)
    else:
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(stream, copy)
            yield from _parquet(source, copy, lambda _: None)


def items(source: str, stream: io.BufferedReader, columns: Columns | None) -> Iterator[Item]:
    """With no `columns`, only JSON is read. A first line of JSON is not kept waiting."""
    if stream.peek().startswith(b"PAR1"):
        return parquet_items(source, stream, lambda _: None)
    if stream.peek().startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise UserError(f"{source} is a workbook or a ZIP file. Save it as CSV, or unzip it.")
    first, ended, _ = stream.peek().partition(b"\n")
    if ended and first.startswith(b"{") and _is_json(first):  # The usual case needs no decoding.
        return _json_lines(source, iter(partial(stream.readline, MOST_CHARACTERS + 1), b""))
    text = io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape", newline="")
    head, said = list[str](), list[str]()
    while len(said) < tables.HEAD_LINES and len(head) < 1_000 and (line := text.readline(_BLOCK)):
        head.append(line)
        said += [] if line.isspace() else [line]
        if len(said) == 1 and _is_json(_encoded(line)):
            return _json_lines(source, map(_encoded, _lines(source, head, text)))
    if (start := "".join(head))[:12].count("\0") > 1:
        raise UserError(f"{source} is not UTF-8 text. Save it as UTF-8.")
    # In a document, an object with a line to itself is indented, or follows a bracket.
    is_array = start.lstrip().startswith("[")
    is_lines = not is_array and any(line[0] == "{" and _is_json(_encoded(line)) for line in said)
    if _DOCUMENT.match(start) and not is_lines and (is_array or len(said) > 1):
        return _document(source, start, text)
    lines = _lines(source, head, text)
    if columns and said and not is_lines and not start.lstrip().startswith("{"):
        if rows := tables.table_rows(lines, tables.Columns(columns.named), renamed=False):
            return _table(source, rows, columns)
        raise UserError(
            f"{source} is no JSON, and no table with a column of text. If it has one, name it: "
            "--column text=NAME"
        )
    return _json_lines(source, map(_encoded, lines))
