"""The rows of a file of fact-checks: JSON, JSON Lines, a table, or a page with JSON-LD."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from html.parser import HTMLParser
from typing import Any

from rumorwatch.errors import BadRecordError, UserError
from rumorwatch.library.factchecks import Row, fields_of, reviews_in
from rumorwatch.library.ratings import read_rating
from rumorwatch.records import parse_json

# A line or an item's number, and the row there or why there is none.
Found = tuple[int, Row | BadRecordError]

_HEAD_LINES, _ROW_LINES = 20, 500
_NO_FACTCHECK = "no claim, ClaimReview or claimReview in it"


def _rows_of(item: Any) -> list[Row | BadRecordError]:
    flat = fields_of(item) if isinstance(item, dict) else None
    return [*reviews_in(item)] or [BadRecordError(_NO_FACTCHECK) if flat is None else flat]


def _json_lines(lines: list[str]) -> Iterator[Found]:
    for number, line in enumerate(lines, 1):
        try:
            rows = _rows_of(parse_json(line)) if line.strip() else []
        except BadRecordError as error:
            rows = [error]
        yield from ((number, row) for row in rows)


def _is_object(line: str) -> bool:
    with suppress(BadRecordError):
        return line.startswith("{") and isinstance(parse_json(line), dict)
    return False


def json_rows(name: str, text: str) -> Iterator[Found]:
    try:
        whole = parse_json(text)
    except BadRecordError as error:
        lines = list(io.StringIO(text, None))
        if not any(map(_is_object, lines[:_HEAD_LINES])):
            raise UserError(f"Cannot read {name}: {error}.") from None
        return _json_lines(lines)
    if whole in ({}, {"claims": []}):  # Google's answer when nothing was found.
        return iter(())
    items = whole if isinstance(whole, list) else [whole]
    if isinstance(whole, dict) and isinstance(whole.get("claims"), list):
        items = whole["claims"]
    # A ClaimReview may stand among the other things that a page describes.
    rows = (row for item in items for row in _rows_of(item) if not _is_other_markup(item, row))
    return enumerate([*rows] or [BadRecordError(_NO_FACTCHECK)], 1)


def _is_other_markup(item: Any, row: Row | BadRecordError) -> bool:
    return isinstance(row, BadRecordError) and isinstance(item, dict) and "@type" in item


class _Scripts(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[str] = []
        self._wanted = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._wanted = tag == "script" and "ld+json" in (dict(attrs).get("type") or "")

    def handle_endtag(self, tag: str) -> None:
        self._wanted = False

    def handle_data(self, data: str) -> None:
        if self._wanted and "laimReview" in data:
            self.found.append(data)


def page_rows(name: str, text: str) -> Iterator[Found]:
    scripts = _Scripts()
    with suppress(AssertionError):  # The parser's word for some broken markup.
        scripts.feed(text)
    if not scripts.found:
        raise UserError(f"{name} is a page with no ClaimReview in JSON-LD.")
    return _json_lines(scripts.found)


def _header(lines: list[str], least_fields: int) -> tuple[int, str, list[str]] | None:
    """Its line's index, its delimiter and its names: the most fields that any early line has."""
    found = []
    for index, line in enumerate(lines[:_HEAD_LINES]):
        for delimiter in ",;\t|":
            with suppress(csv.Error):
                names = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                if len(fields := fields_of(dict.fromkeys(names)) or {}) >= least_fields:
                    found.append((len(fields), -index, delimiter == ",", delimiter, names))
    if not found:
        return None
    _, index, _, delimiter, names = max(found)
    return -index, delimiter, names


def table_rows(text: str, least_fields: int) -> Iterator[Found] | None:
    """None if the text has no header that names a claim."""
    lines = list(io.StringIO(text, ""))
    header = _header(lines, least_fields)
    return _table(lines, *header) if header else None


def _table(lines: list[str], at: int, delimiter: str, names: list[str]) -> Iterator[Found]:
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
        row = fields_of(dict(zip(names, [*cells, *[""] * len(names)], strict=False))) or {}
        # Spare empty cells are harmless, unless a delimiter in the claim has pushed the rest along.
        spare = cells[len(names) :]
        if "".join(spare).strip() or (
            spare and row.get("rating") and not read_rating(row["rating"])
        ):
            problem = f"{len(cells)} cells under {len(names)} headings; quote each {delimiter}"
            yield at + 1, BadRecordError(problem)
        elif "".join(cells).strip(" -:") and [cell.lstrip("\ufeff") for cell in cells] != names:
            yield at + 1, row
        at += used
