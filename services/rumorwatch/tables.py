"""The rows of a CSV or TSV file, as people save them."""

import csv
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from rumorwatch.errors import BadRecordError

Row = dict[str, Any]
# A line or an item's number, and the row there or why there is none.
Found = tuple[int, Row | BadRecordError]

HEAD_LINES = 20
_ROW_LINES = 20_000


@dataclass(frozen=True)
class Columns:
    # A row under our names, or None if it lacks what makes it a row of this kind.
    fields_of: Callable[[Row], Row | None]
    # Whether a row's cells look pushed along, by a delimiter in its text.
    pushed: Callable[[Row], bool] = lambda _: False
    least: int = 1


def _header(lines: list[str], columns: Columns) -> tuple[int, str, list[str]] | None:
    """Its line's index, its delimiter and its names: the most fields that any early line has."""
    found = []
    for index, line in enumerate(lines):
        for delimiter in ",;\t|":
            with suppress(csv.Error):
                names = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                fields = columns.fields_of(dict.fromkeys(names)) or {}
                # Under a full line of its width, a lone cell such as "Tweet" is a value.
                above = lines[index - 1].strip().split(delimiter) if index else []
                is_row = len(fields) == 1 < len(above) == len(names) and all(above)
                if len(fields) >= columns.least and not is_row:
                    found.append((len(fields), -index, delimiter == ",", delimiter, names))
    if not found:
        return None
    _, index, _, delimiter, names = max(found)
    return -index, delimiter, names


def table_rows(
    lines: Iterable[str], columns: Columns, renamed: bool = True
) -> Iterator[Found] | None:
    """None if there is no header with those columns. Rows that are not `renamed` are as written."""
    head = list(islice(rest := iter(lines), HEAD_LINES))
    if not (header := _header(head, columns)):
        return None
    at, delimiter, names = header
    rows = _cells(chain(head[at + 1 :], rest), at + 2, delimiter, len(names))
    return _table(rows, columns, delimiter, names, renamed)


def _bare(line: str, delimiter: str, width: int) -> list[str] | None:
    """Many programs write TSV with no quoting at all."""
    cells = line.rstrip("\r\n").split("\t")
    return cells if delimiter == "\t" and len(cells) == width else None


def _cells(
    lines: Iterator[str], at: int, delimiter: str, width: int
) -> Iterator[tuple[int, list[str] | BadRecordError]]:
    """A stray quotation mark costs one row: the lines that it swallowed are read again."""
    csv.field_size_limit(2**31 - 1)  # A column that is not read may hold a whole article.
    again, used = deque[str](), list[str]()

    def feed() -> Iterator[str]:
        while len(used) < _ROW_LINES and (line := again.popleft() if again else next(lines, "")):
            used.append(line)
            yield line

    while True:
        try:
            for cells in csv.reader(
                feed(), delimiter=delimiter, strict=True, skipinitialspace=True
            ):
                if len(used) > 1 and all(_bare(line, delimiter, width) for line in used):
                    raise csv.Error
                yield at, cells
                at += len(used)
                used.clear()
            return
        except csv.Error as error:
            problem = BadRecordError(f"a quotation mark is out of place: {error}")
            yield at, _bare(used[0], delimiter, width) or problem
            again.extendleft(reversed(used[1:]))
            used.clear()
            at += 1


def _table(
    rows: Iterable[tuple[int, list[str] | BadRecordError]],
    columns: Columns,
    delimiter: str,
    names: list[str],
    renamed: bool,
) -> Iterator[Found]:
    for at, cells in rows:
        if isinstance(cells, BadRecordError):
            yield at, cells
            continue
        row = dict(zip(names, [*cells, *[""] * len(names)], strict=False))
        row = (columns.fields_of(row) or {}) if renamed else row
        # Spare empty cells are harmless, unless a delimiter in the text has pushed the rest along.
        spare = cells[len(names) :]
        if "".join(spare).strip() or (spare and columns.pushed(row)):
            problem = f"{len(cells)} cells under {len(names)} headings; quote each {delimiter}"
            yield at, BadRecordError(problem)
        elif "".join(cells).strip(" -:") and [cells[0].lstrip("\ufeff"), *cells[1:]] != names:
            is_short = len(cells) < len(names) and not renamed
            if is_short and not columns.fields_of(dict(zip(names, cells, strict=False))):
                yield at, BadRecordError(f"{len(cells)} cells under {len(names)} headings")
            else:
                yield at, row
