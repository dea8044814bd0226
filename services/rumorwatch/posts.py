"""A post, and reading one from a record."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any

from rumorwatch.errors import BadRecordError
from rumorwatch.records import Notify, Record, json_type, read_id, read_text, required, storable

# Ids are unique only within a platform, so a post or conversation is named by both.
Key = tuple[str, str]

# Clocks differ by this much before a post counts as dated in the future.
_CLOCK_SKEW = timedelta(minutes=10)
_RECENT = timedelta(hours=24)
_URL = re.compile(r"https?://[A-Za-z0-9.:-]{1,260}(/\S{0,2000})?")
_URI = re.compile(r"[a-z][a-z0-9+.-]*:\S{1,2000}")
_SPELLINGS = (datetime.fromisoformat, parsedate_to_datetime)


@dataclass(frozen=True, slots=True)
class Post:
    platform: str
    id: str
    text: str
    parent_id: str | None = None
    # None until it is given or follows from the parent.
    conversation_id: str | None = None
    edited_at: datetime | None = None
    created_at: datetime | None = None
    # A `created_at` that names no plausible time, kept as it was written.
    unread_date: str | None = None
    author: str | None = None
    uri: str | None = None
    url: str | None = None
    # Whether its alerts may page someone.
    live: bool = True
    id_is_number: bool = field(default=False, compare=False)

    @property
    def key(self) -> Key:
        return self.platform, self.id

    @property
    def at(self) -> datetime | None:
        """Event time. None for a post that is undated, or dated in the future."""
        dated = self.created_at and self.created_at <= datetime.now(UTC) + _CLOCK_SKEW
        return self.created_at if dated else None

    @property
    def parent(self) -> Key | None:
        return (self.platform, self.parent_id) if self.parent_id else None

    @property
    def conversation(self) -> Key | None:
        return (self.platform, self.conversation_id) if self.conversation_id else None


def read_post(record: Record) -> Post:
    fields = record.fields()
    post_id = read_id("id", fields.get("id"))
    if post_id is None:
        raise BadRecordError("no id")
    parent_id = read_id("parent_id", fields.get("parent_id"))
    conversation_id = read_id("conversation_id", fields.get("conversation_id"))
    # Some exports make a root its own parent.
    parent_id = None if parent_id == post_id else parent_id
    author, date = fields.get("author"), fields.get("created_at")
    created_at = _read_time("created_at", date)
    edited_at = _read_time("edited_at", fields.get("edited_at"))
    unread = created_at is None and date not in (None, "")
    return Post(
        platform=read_id("platform", fields.get("platform")) or "unknown",
        id=post_id,
        text=read_text("text", required(fields, "text")),
        parent_id=parent_id,
        conversation_id=conversation_id or (None if parent_id else post_id),
        edited_at=edited_at,
        created_at=created_at,
        unread_date=storable(str(date))[:100] if unread else None,
        author=storable(author) if isinstance(author, str) else read_id("author", author),
        uri=_read_address(_URI, fields.get("uri")),
        url=_read_address(_URL, fields.get("url")),
        live=_is_live(edited_at or created_at, record.notify),
        id_is_number=isinstance(fields["id"], int),
    )


def _read_address(form: re.Pattern[str], value: Any) -> str | None:
    """One that is of no use never stops a post."""
    usable = isinstance(value, str) and value.isprintable() and form.fullmatch(value.strip())
    return value.strip() if usable else None


def _is_live(written: datetime | None, notify: Notify) -> bool:
    if notify == "all":
        return True
    now = datetime.now(UTC)
    if written is None or written > now + _CLOCK_SKEW:
        return notify == "recent-or-undated"
    return now - written < _RECENT


def _read_time(name: str, value: Any) -> datetime | None:
    """None for anything absurd or ambiguous, such as 01/02/2024: a date never stops a post."""
    if value is None:
        return None
    if type(value) not in (str, int, float):
        raise BadRecordError(f"{name} is {json_type(value)}, not a string or a number")
    text = str(value).strip().upper()
    readers = (_from_digits,) if text.replace(".", "", 1).isdigit() else _SPELLINGS
    for read in readers:
        with suppress(ValueError, OverflowError):
            time = read(text)
            time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
            if 1971 <= time.year < 3000:
                return time
    return None


def _from_digits(text: str) -> datetime:
    """Unix seconds or milliseconds, or a compact date such as 20240131 or 202401311405."""
    digits = len(text.partition(".")[0])
    if digits in (9, 10, 13):
        return datetime.fromtimestamp(float(text) / (1000 if digits == 13 else 1), UTC)
    return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
