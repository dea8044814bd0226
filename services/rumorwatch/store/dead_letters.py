"""Records that could not be used, each with its reason and position."""

import hashlib
import re
from collections.abc import Collection, Sequence
from contextlib import suppress

from rumorwatch.errors import BadRecordError
from rumorwatch.records import DeadLetter, Record, parse_json, storable
from rumorwatch.store.database import Connection

# What may be an id in a record that cannot be read: the value of a likely key, a first cell, or
# any long word with a digit.
_KEYED = re.compile(
    r'"(?:\w*id(?:_?str)?|rkey|\w*author\w*|user\w*|acct|repost_of)"\s*:\s*'
    r'("(?:[^"\\]|\\.){1,600}"|\d{1,100})',
    re.IGNORECASE,
)
_OTHERS = re.compile(r"\A[^\s\",;{]{1,100}|[A-Za-z0-9:.]{8,100}")
_HEAD = re.compile(r"^(.*/|t[13]_)")
_MOST_NAMES = 1_000


def _names(payload: bytes) -> list[str]:
    text, keyed = payload.decode(errors="replace"), []
    for value in _KEYED.findall(text):
        with suppress(BadRecordError):
            keyed.append(str(parse_json(value)))
    found = dict.fromkeys([*keyed, *(word for word in _OTHERS.findall(text) if not word.isalpha())])
    return [storable(_HEAD.sub("", name)) for name in list(found)[:_MOST_NAMES]]


def _digest(record: Record) -> bytes:
    return hashlib.sha256(
        f"{record.source}\0{record.position}\0".encode() + record.payload
    ).digest()


def save(db: Connection, letters: Sequence[DeadLetter]) -> None:
    """Without the payload, if it names anything that has been deleted."""
    rows = (
        (
            _digest(r),
            r.source,
            r.position,
            letter.reason,
            r.import_name,
            _names(r.payload),
            r.payload,
        )
        for letter in letters
        for r in [letter.record]
    )
    db.cursor().executemany(
        """INSERT INTO store.dead_letters
               (digest, source, position, reason, import_name, names, payload)
           SELECT %s, %s, %s, %s, nullif(%s, ''), names, CASE WHEN EXISTS (
               SELECT FROM store.tombstones WHERE store.tail(id) = ANY(names))
               THEN '' ELSE payload END
           FROM (VALUES (%s::text[], %s::bytea)) AS k (names, payload) ON CONFLICT DO NOTHING""",
        sorted(rows),
    )


def erase(db: Connection, ids: Collection[str]) -> None:
    """The payloads that may be of these posts or accounts."""
    if ids:
        query = """UPDATE store.dead_letters SET payload = '' WHERE payload <> '' AND names
                   && ARRAY(SELECT store.tail(unnest(%b::text[])) COLLATE "default")"""
        db.execute(query, [list(ids)])


def recent(db: Connection, import_name: str, reason: str, seconds: float) -> list[DeadLetter]:
    """An import's newest letters whose reason starts this way, without their payloads."""
    rows = db.execute(
        """SELECT source, position, reason FROM store.dead_letters
           WHERE import_name = %s AND starts_with(reason, %s)
             AND received_at > now() - make_interval(secs => %s)
           ORDER BY source, position""",
        [import_name, reason, seconds],
    )
    return [DeadLetter(Record(source, position, b""), why) for source, position, why in rows]
