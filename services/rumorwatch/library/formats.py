"""The rows of a file of fact-checks: JSON, JSON Lines, a table, or a page with JSON-LD."""

import io
from collections.abc import Iterator
from contextlib import suppress
from html.parser import HTMLParser
from typing import Any

from rumorwatch import tables
from rumorwatch.errors import BadRecordError, UserError
from rumorwatch.library.factchecks import fields_of, reviews_in
from rumorwatch.library.ratings import read_rating
from rumorwatch.records import parse_json
from rumorwatch.tables import HEAD_LINES, Found, Row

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
        if not any(map(_is_object, lines[:HEAD_LINES])):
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


def _is_pushed(row: Row) -> bool:
    return bool(row.get("rating") and not read_rating(row["rating"]))


def table_rows(text: str, least_fields: int) -> Iterator[Found] | None:
    """None if the text has no header that names a claim."""
    return tables.table_rows(
        io.StringIO(text, ""), tables.Columns(fields_of, _is_pushed, least_fields)
    )
