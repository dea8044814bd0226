"""A record as a message on the posts topic. The value is the record; the headers are optional."""

import json
from collections.abc import Iterable

from rumorwatch.posts import Post
from rumorwatch.records import Notify, Record, storable
from rumorwatch.stream.broker import Message

_SOURCE, _POSITION, _REFUSAL = "rumorwatch-source", "rumorwatch-position", "rumorwatch-refusal"
_NOTIFY, _IMPORT = "rumorwatch-notify", "rumorwatch-import"
_LONGEST_NAME = 600
_NOTIFIES: dict[str | None, Notify] = {"all": "all", "recent": "recent"}


def to_message(record: Record, post: Post | None) -> Message:
    """Keyed by conversation where it is known. That saves lock waits; nothing depends on it."""
    headers = [(_SOURCE, record.source.encode()), (_POSITION, b"%d" % record.position)]
    headers += [(_NOTIFY, record.notify.encode()), (_IMPORT, record.import_name.encode())]
    if record.refusal:
        headers.append((_REFUSAL, record.refusal.encode()))
    key = json.dumps(post.conversation or post.key).encode() if post else None
    return Message(key, record.payload, headers)


def to_record(
    value: bytes | None, headers: Iterable[tuple[str, bytes | None]], partition: str, offset: int
) -> Record:
    """The record's place in its file where the headers give one, else its place in Kafka."""
    given = {name: storable(text.decode(errors="replace")) for name, text in headers if text}
    line, notify = given.get(_POSITION, ""), _NOTIFIES.get(given.get(_NOTIFY), "recent-or-undated")
    name = given.get(_IMPORT, "kafka")[:_LONGEST_NAME]
    if _SOURCE in given and line.isdecimal() and len(line) < 19:
        return Record(given[_SOURCE], int(line), value or b"", given.get(_REFUSAL), notify, name)
    return Record(f"kafka:{partition}", offset, value or b"", None, notify, name)
