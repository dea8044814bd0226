"""A record as it arrives, and as it is kept when it cannot be used."""

import html
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import msgspec

from rumorwatch.errors import BadRecordError, UserError

# Just under Kafka's default limit for a message.
MAX_RECORD_BYTES = 1_000_000
TOO_LARGE = f"over the limit of {MAX_RECORD_BYTES:,} bytes"

# Which posts may page someone. A file's undated posts may be of any age; a stream's are new.
Notify = Literal["all", "recent", "recent-or-undated"]

# Control characters and those that reverse the direction of text.
UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")

PUBLIC = ("public", "unlisted")
_PRIVATE = re.compile(
    rb"""visibility\\?"\s*:\s*\\?"(?!public|unlisted)|"protected"\s*:\s*true"""
    rb"""|"subreddit_type"\s*:\s*"private|"visible"\s*:\s*\{\s*"type"\s*:\s*[1-9]""",
    re.IGNORECASE,
)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_UNDECODED = re.compile("[\udc80-\udcff]")
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+|\d[.,]\d+E\d\d|\d{16,}\.0+", re.IGNORECASE)
_PLAIN_ID = re.compile(r"[0-9]{1,512}|[a-zA-Z][!-~]{0,511}").fullmatch
_ENTITY = re.compile(r"&#?\w{1,10};")
_MAX_ID_BYTES = 512
_KEPT_OF_OVERSIZED = 4_096
# A spreadsheet keeps this many digits of a number.
_DIGITS = 15
_JSON_TYPES = {
    dict: "an object",
    list: "an array",
    str: "a string",
    bool: "a boolean",
    int: "a number",
    float: "a fractional number",
    type(None): "null",
}


@dataclass(slots=True)
class Record:
    source: str
    # A line number in a file, an offset in a Kafka partition.
    position: int
    payload: bytes
    # Set when the source itself found the record unusable.
    refusal: str | None = None
    notify: Notify = "recent-or-undated"
    import_name: str = ""
    # The payload's value, once it has been read.
    parsed: Any = field(default=None, compare=False, repr=False)

    def fields(self) -> dict[str, Any]:
        if self.refusal or len(self.payload) > MAX_RECORD_BYTES:
            raise BadRecordError(self.refusal or TOO_LARGE)
        value = self.parsed = parse_line(self.payload) if self.parsed is None else self.parsed
        if not isinstance(value, dict):
            raise BadRecordError(f"{json_type(value)}, where one JSON object a line is expected")
        return value


@dataclass(frozen=True, slots=True)
class DeadLetter:
    record: Record
    reason: str
    id: str | None = None

    @classmethod
    def of(cls, record: Record, reason: str) -> "DeadLetter":
        """It keeps nothing of a post that may be private, and the start of one that is huge."""
        kept = b"" if _PRIVATE.search(record.payload) else record.payload
        kept = kept[:_KEPT_OF_OVERSIZED] if len(kept) > MAX_RECORD_BYTES else kept
        given = record.parsed.get("id") if isinstance(record.parsed, dict) else None
        name = storable(str(given))[:_MAX_ID_BYTES] if type(given) in (str, int) else None
        return cls(replace(record, payload=kept, refusal=reason, parsed=None), reason, name)

    def __str__(self) -> str:
        return f"{self.record.source}:{self.record.position}: {self.reason}"


def parse_line(line: bytes) -> Any:
    try:
        return msgspec.json.decode(line)
    except (ValueError, RecursionError):
        pass
    # The slower parser takes more, such as a raw tab or half an emoji, and says where it stops.
    try:
        return parse_json(line.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise BadRecordError(f"not UTF-8 at byte {error.start + 1}; save it as UTF-8") from None


def parse_json(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        place = f"character {error.pos + 1}"
        if "\n" in text.strip():
            place = f"line {error.lineno}, character {error.colno}"
        raise BadRecordError(f"broken JSON: {error.msg.removesuffix(' at')} at {place}") from None
    except (RecursionError, ValueError):
        raise BadRecordError("broken JSON: nested too deeply, or a number too long") from None


def json_type(value: object) -> str:
    return _JSON_TYPES.get(type(value), "no JSON value")


def storable(text: str) -> str:
    """Postgres holds neither NUL nor a lone surrogate. Each becomes U+FFFD."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return _UNSTORABLE.sub("\ufffd", text)
    return text.replace("\0", "\ufffd")


def as_written(text: str) -> str:
    """Platforms send & as &amp;. Only whole entities count, so ?a=1&copy=2 stays as it is."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def required(fields: dict[str, Any], name: str) -> Any:
    if fields.get(name) is None:
        raise BadRecordError(f"no {name}")
    return fields[name]


def read_text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise BadRecordError(f"{name} is {json_type(value)}, not a string")
    return storable(value)


def read_decoded(name: str, text: str) -> str:
    """A cell of a file that was read with `surrogateescape`."""
    if _UNDECODED.search(text):
        raise BadRecordError(f"{name} is not UTF-8; save the file as UTF-8")
    return storable(text)


def read_id(name: str, value: object) -> str | None:
    """An id is never repaired, since two different ones could then become one."""
    if value is None or value == "":
        return None
    text = str(value)
    if type(value) in (str, int) and _PLAIN_ID(text):
        return text
    if type(value) not in (str, int) and not _ROUNDED.fullmatch(text):
        raise BadRecordError(f"{name} is {json_type(value)}, not a string or a whole number")
    if _UNSTORABLE.search(text):
        raise BadRecordError(f"{name} holds a NUL character or a lone surrogate")
    if len(text.encode()) > _MAX_ID_BYTES:
        raise BadRecordError(f"{name} is over the limit of {_MAX_ID_BYTES} bytes")
    if _ROUNDED.fullmatch(text):
        raise BadRecordError(f"{name} {text} was rounded by a spreadsheet; export it as text")
    return text


def check_digits(source: str, ids: Iterable[str]) -> None:
    """A spreadsheet may also show a rounded id in full. Only several such ids give it away."""
    long = {text for each in ids if len(text := each.strip()) > _DIGITS and text.isdigit()}
    if (
        len(long) > 1
        and len(ends := "".join(t[_DIGITS:] for t in long)) >= 6
        and not ends.strip("0")
    ):
        raise UserError(
            f"{source}: ids such as {min(long)} were rounded by a spreadsheet; export them as text."
        )
