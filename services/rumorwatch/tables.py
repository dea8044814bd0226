"""The rows of a CSV or TSV file, as people save them."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from rumorwatch.errors import BadRecordError

Row = dict[str, Any]
# A line or an item's number, and the row there or why there is none.
Found = tuple[int, Row | BadRecordError]

HEAD_LINES = 20
_ROW_LINES = 500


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
    for index, line in enumerate(lines[:HEAD_LINES]):
        for delimiter in ",;\t|":
            with suppress(csv.Error):
                names = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                if len(fields := columns.fields_of(dict.fromkeys(names)) or {}) >= columns.least:
                    found.append((len(fields), -index, delimiter == ",", delimiter, names))
    if not found:
        return None
    _, index, _, delimiter, names = max(found)
    return -index, delimiter, names


def table_rows(text: str, columns: Columns) -> Iterator[Found] | None:
    """None if the text has no header with those columns."""
    lines = list(io.StringIO(text, ""))
    header = _header(lines, columns)
    return _table(lines, columns, *header) if header else None


def _table(
    lines: list[str], columns: Columns, at: int, delimiter: str, names: list[str]
) -> Iterator[Found]:
    csv.field_size_limit(2**31 - 1)  # A column that is not read may hold a whole article.
    at += 1
    while at < len(lines):
        # A reader for each row, so that a stray quotation mark costs that row alone.
        rest = (lines[index] for index in range(at, min(at + _ROW_LINES, len(lines))))
        reader = csv.reader(rest, delimiter=delimiter, strict=True, skipinitialspace=True)
        try:
            cells, used = next(reader), reader.line_num
        except csv.Error as error:
            yield at + 1, BadRecordError(f"a quotation mark is out of place: {error}")
            at += 1
            continue
        row = columns.fields_of(dict(zip(names, [*cells, *[""] * len(names)], strict=False))) or {}
        # Spare empty cells are harmless, unless a delimiter in the text has pushed the rest along.
        spare = cells[len(names) :]
        if "".join(spare).strip() or (spare and columns.pushed(row)):
            problem = f"{len(cells)} cells under {len(names)} headings; quote each {delimiter}"
            yield at + 1, BadRecordError(problem)
        elif "".join(cells).strip(" -:") and [cell.lstrip("\ufeff") for cell in cells] != names:
            yield at + 1, row
        at += used
