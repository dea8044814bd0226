"""A post, and reading one from a record."""

import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from rumorwatch.dates import read_time
from rumorwatch.errors import BadRecordError
from rumorwatch.records import Notify, json_type, read_id, read_text, required, storable

# Ids are unique only within a platform, so a post or conversation is named by both.
Key = tuple[str, str]

# Clocks differ by this much before a post counts as dated in the future.
_CLOCK_SKEW = timedelta(minutes=10)
_MOST_EDITS = 100
_RECENT = timedelta(hours=24)
_URL = re.compile(r"https?://[A-Za-z0-9.:-]{1,260}(/\S{0,2000})?")
_URI = re.compile(r"[a-z][a-z0-9+.-]*:\S{1,2000}")


@dataclass(slots=True)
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
    # The post that it reposts or quotes.
    original_id: str | None = None
    is_repost: bool = False
    # What names its author in a deletion.
    account: str | None = None
    # Of its edits, where a platform gives each one an id.
    edit_ids: list[str] | None = None
    deleted: bool = False
    id_is_number: bool = field(default=False, compare=False)
    # Another copy of the same edit may hold more or less, such as a link's title.
    is_snapshot: bool = field(default=False, compare=False)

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

    @property
    def original(self) -> Key | None:
        return (self.platform, self.original_id) if self.original_id else None

    @property
    def content(self) -> tuple[str, str | None, bool]:
        """What it is read again for."""
        return self.text, self.original_id, self.deleted

    @property
    def names(self) -> list["Deletion"]:
        """Each deletion that erases it. A repost goes with its original."""
        ids = (self.id, *(self.edit_ids or ()), self.original_id if self.is_repost else None)
        names = [Deletion(self.platform, "post", each) for each in ids if each]
        return names + ([Deletion(self.platform, "account", self.account)] if self.account else [])

    def erased(self) -> "Post":
        """What is left keeps its place in the conversation."""
        gone = dict.fromkeys(("author", "account", "uri", "url", "unread_date"))
        return replace(self, text="", live=False, deleted=True, **gone)  # type: ignore[arg-type]


class Deletion(NamedTuple):
    platform: str
    # `post` or `account`
    kind: str
    id: str


def _read_platform(fields: dict[str, Any]) -> str:
    return read_id("platform", fields.get("platform")) or "unknown"


def read_deletions(fields: dict[str, Any]) -> list[Deletion]:
    if "deleted" not in fields and "deleted_author" not in fields:
        return []
    named = {"account": read_id("deleted_author", fields.get("deleted_author"))}
    if fields.get("deleted") is True:
        named["post"] = read_id("id", required(fields, "id"))
    return [Deletion(_read_platform(fields), kind, name) for kind, name in named.items() if name]


def read_post(fields: dict[str, Any], notify: Notify = "recent-or-undated") -> Post:
    post_id = read_id("id", fields.get("id"))
    if post_id is None:
        raise BadRecordError("no id")
    parent_id = read_id("parent_id", fields.get("parent_id"))
    conversation_id = read_id("conversation_id", fields.get("conversation_id"))
    # Some exports make a root its own parent.
    parent_id = None if parent_id == post_id else parent_id
    author, date = fields.get("author"), fields.get("created_at")
    author = storable(author) if isinstance(author, str) else read_id("author", author)
    reposted = read_id("repost_of", fields.get("repost_of"))
    original_id = reposted or read_id("quote_of", fields.get("quote_of"))
    try:
        account = read_id("author_id", fields.get("author_id"))
    except BadRecordError:  # A rounded one would make many accounts one.
        account = None
    created_at = _read_time("created_at", date)
    edited_at = _read_time("edited_at", fields.get("edited_at"))
    unread = created_at is None and date not in (None, "")
    return Post(
        platform=_read_platform(fields),
        id=post_id,
        text=read_text("text", required(fields, "text")),
        parent_id=parent_id,
        conversation_id=conversation_id or (None if parent_id else post_id),
        edited_at=edited_at,
        created_at=created_at,
        unread_date=storable(str(date))[:100] if unread else None,
        author=author,
        uri=_read_address(_URI, fields.get("uri")),
        url=_read_address(_URL, fields.get("url")),
        live=_is_live(edited_at or created_at, notify),
        original_id=None if original_id == post_id else original_id,
        is_repost=reposted not in (None, post_id),
        account=account or (author or "")[:512] or None,
        edit_ids=_read_edit_ids(fields.get("edit_ids")),
        id_is_number=isinstance(fields["id"], int),
        is_snapshot=fields.get("snapshot") is True,
    )


def _read_edit_ids(ids: Any) -> list[str] | None:
    if ids is not None and (not isinstance(ids, list) or len(ids) > _MOST_EDITS):
        raise BadRecordError(f"edit_ids is not a list of up to {_MOST_EDITS} ids")
    return sorted({name for each in ids if (name := read_id("edit_ids", each))}) if ids else None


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
    """One that is absurd or ambiguous never stops a post."""
    if value is not None and type(value) not in (str, int, float):
        raise BadRecordError(f"{name} is {json_type(value)}, not a string or a number")
    return None if value is None else read_time(value)
