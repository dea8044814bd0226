"""Records that could not be used, each with its reason and position."""

import hashlib
from collections.abc import Sequence

from rumorwatch.records import DeadLetter, Record
from rumorwatch.store.database import Connection


def _digest(record: Record) -> bytes:
    return hashlib.sha256(
        f"{record.source}\0{record.position}\0".encode() + record.payload
    ).digest()


def save(db: Connection, letters: Sequence[DeadLetter]) -> None:
    rows = (
        (_digest(record), record.source, record.position, letter.reason, record.payload)
        for letter in letters
        for record in [letter.record]
    )
    db.cursor().executemany(
        """INSERT INTO store.dead_letters (digest, source, position, reason, payload)
           VALUES (%s, %s, %s, %s, %s) ON CONFLICT DO NOTHING""",
        sorted(rows),
    )


def recent(db: Connection, source: str, reason: str, seconds: float) -> list[DeadLetter]:
    """A source's newest letters whose reason starts this way, without their payloads."""
    rows = db.execute(
        """SELECT position, reason FROM store.dead_letters
           WHERE source = %s AND starts_with(reason, %s)
             AND received_at > now() - make_interval(secs => %s)
           ORDER BY position""",
        [source, reason, seconds],
    )
    return [DeadLetter(Record(source, position, b""), why) for position, why in rows]
