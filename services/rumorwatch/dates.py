"""Times, as programs and people write them."""

import re
from datetime import UTC, datetime, timedelta, timezone
from typing import Literal

from dateutil import parser

Order = Literal["day-first", "month-first"]

_MONTHS = {names[0].upper(): f"{n:02}" for n, names in enumerate(parser.parserinfo.MONTHS, 1)}
_OF_X = re.compile(r"[A-Z]{3} (...) (..) (..:..:..) ([+-]....) (....)")
_NUMERIC = re.compile(
    r"(\d{1,4})([./-])(\d\d?)\2(\d{4}|\d\d?)"
    r"(?:[,T\s]+(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?\s*([AP]M)?\s*(?:UTC|GMT|Z)?)?"
)
# CST and IST each name several zones.
_ZONES = {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "CET": 1}
_ZONES |= {"CEST": 2, "JST": 9}
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)


def _from_digits(text: str) -> datetime:
    """Unix time, a spreadsheet's count of days, or a compact date such as 202401311405."""
    digits = len(text.partition(".")[0])
    if digits in (9, 10, 13, 16):
        return datetime.fromtimestamp(float(text) / 10 ** max(digits - 10, 0), UTC)
    if digits == 5:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text) * 86_400))
    return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")


def _from_numbers(found: re.Match[str], order: Order | None) -> datetime:
    first, mark, second, last, hour, minute, seconds, half = found.groups()
    if len(first) == 4:
        year, month, day = int(first), int(second), int(last)
    else:
        year, month, day = int(last) + 2000 * (len(last) == 2), int(first), int(second)
        if order == "day-first" or (not order and (month > 12 or mark == ".")):
            month, day = day, month
        elif not order and month != day <= 12:
            raise ValueError
        if mark == "-" and len(last) == 2 and not order:  # The year may as well be first.
            raise ValueError
    hours = int(hour) % 12 + 12 * (half == "PM") if half else int(hour or 0)
    return datetime(year, month, day, hours, int(minute or 0), int(seconds or 0), tzinfo=UTC)


def _zone(name: str | None, offset: int | None) -> timezone:
    if offset is None and name and name not in _ZONES:
        raise ValueError
    return timezone(timedelta(seconds=offset or 3_600 * _ZONES.get(name or "", 0)))


def _from_words(text: str, order: Order | None) -> datetime:
    """Read two ways, it shows what was left out, and whether day and month could swap."""
    # dateutil takes GMT+2 as POSIX does, for two hours behind.
    text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)|\(.*\)$", "", text)
    one, other = (
        parser.parse(
            text,
            default=datetime(way, way, way, tzinfo=UTC),
            dayfirst=not text[:4].isdigit() and (order == "day-first" if order else way == 2),
            tzinfos=_zone,
        )
        for way in (1, 2)
    )
    if one != other:
        raise ValueError
    return one


def _read(text: str, order: Order | None) -> datetime:
    if found := _OF_X.fullmatch(text):
        month, day, time, zone, year = found.groups()
        text = f"{year}-{_MONTHS.get(month)}-{day}T{time}{zone}"
    elif text.replace(".", "", 1).isdigit():
        return _from_digits(text)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        found = _NUMERIC.fullmatch(text)
    return _from_numbers(found, order) if found else _from_words(text, order)


def read_time(value: object, order: Order | None = None) -> datetime | None:
    """None for anything absurd, or ambiguous as 01/02/2024 is with no `order`."""
    if len(text := str(value).strip().upper()) <= 80:
        try:
            time = _read(text, order)
            time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        except (ValueError, ArithmeticError):
            return None
        return time if 1971 <= time.year < 3000 else None
    return None
