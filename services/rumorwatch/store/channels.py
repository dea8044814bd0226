"""Channels, each a leased queue of messages with its own pace and its own failures."""

from dataclasses import asdict, dataclass, fields
from datetime import datetime

from psycopg.types.json import Jsonb

from rumorwatch.delivery.channels import Channel
from rumorwatch.errors import NotFoundError, UserError
from rumorwatch.store.database import Connection, records

_NAMES = [field.name for field in fields(Channel)]
_FIELDS = ", ".join(_NAMES).replace("severity", "severity::text")
# How long the work of a courier that died waits for another.
_LEASE = "now() + interval '45 seconds'"
_DUE = """NOT stopped AND EXISTS (
    SELECT FROM store.outbox WHERE channel = c.id
        AND state = ANY(CASE WHEN hour_ends_at <= now() THEN '{waiting,for_digest}'::text[]
                             ELSE '{waiting}' END))"""


@dataclass
class ChannelState:
    name: str
    type: str
    kinds: list[str]
    severity: str
    cap: int
    stopped: bool
    waiting: int
    for_digest: int
    refused: int
    last_error: str | None
    last_sent_at: datetime | None


def add(db: Connection, channel: Channel) -> None:
    names = [name for name in _NAMES if name != "id"]
    query = f"""INSERT INTO store.channels ({", ".join(names)})
                VALUES ({", ".join(f"%({name})s" for name in names)}) ON CONFLICT DO NOTHING"""
    if not db.execute(query, asdict(channel) | {"secrets": Jsonb(channel.secrets)}).rowcount:
        raise UserError(f"There is already a channel called {channel.name}.")


def named(db: Connection, name: str) -> Channel:
    row = db.execute(f"SELECT {_FIELDS} FROM store.channels WHERE name = %s", [name]).fetchone()
    if not row:
        raise NotFoundError(f"There is no channel called {name!r}.")
    return Channel(*row)


def remove(db: Connection, channel: int) -> None:
    db.execute("DELETE FROM store.channels WHERE id = %s", [channel])


def states(db: Connection) -> list[ChannelState]:
    query = """SELECT name, type, kinds, severity::text, cap, stopped, n.*, last_error, last_sent_at
               FROM store.channels c, LATERAL (
                   SELECT count(*) FILTER (WHERE state = 'waiting') AS waiting,
                          count(*) FILTER (WHERE state = 'for_digest') AS for_digest,
                          count(*) FILTER (WHERE state = 'refused') AS refused
                   FROM store.outbox WHERE channel = c.id) n ORDER BY name"""
    return records(db, ChannelState, query)


def resume(db: Connection, channel: int) -> None:
    """Everything that waits or was refused is tried again at once."""
    db.execute(
        """UPDATE store.channels SET stopped = false, failures = 0, last_error = NULL,
               busy_until = CASE WHEN failures > 0 THEN now() ELSE busy_until END WHERE id = %s""",
        [channel],
    )
    query = """UPDATE store.outbox SET state = 'waiting', refusals = 0
               WHERE (channel, state) = (%s, 'refused')"""
    db.execute(query, [channel])


def lease_due(db: Connection) -> list[Channel]:
    rows = db.execute(
        f"""UPDATE store.channels SET busy_until = {_LEASE} WHERE id = ANY(ARRAY(
                SELECT id FROM store.channels c WHERE busy_until <= now() AND {_DUE}
                FOR NO KEY UPDATE SKIP LOCKED)) RETURNING {_FIELDS}"""
    )
    return [Channel(*row) for row in rows.fetchall()]


def under_way(db: Connection) -> int:
    """The channels that have something to send, and have not failed to."""
    query = f"SELECT count(*) FROM store.channels c WHERE failures = 0 AND {_DUE}"
    return int(db.execute(query).fetchall()[0][0])


def start_hour(db: Connection, channel: int) -> bool:
    """Says whether the last hour was over."""
    query = """UPDATE store.channels SET hour_ends_at = now() + interval '1 hour', sent = 0
               WHERE id = %s AND hour_ends_at <= now()"""
    return bool(db.execute(query, [channel]).rowcount)


def renew(db: Connection, channel: int) -> bool:
    """Keeps the lease, and says whether this hour's cap is reached."""
    query = f"UPDATE store.channels SET busy_until = {_LEASE} WHERE id = %s RETURNING sent >= cap"
    return db.execute(query, [channel]).fetchall() == [(True,)]


def release(db: Connection, channel: int, seconds: float = 0) -> None:
    query = "UPDATE store.channels SET busy_until = now() + make_interval(secs => %s) WHERE id = %s"
    db.execute(query, [seconds, channel])


def note_sent(db: Connection, channel: int, is_alert: bool) -> None:
    db.execute(
        """UPDATE store.channels
           SET sent = sent + %s, failures = 0, last_error = NULL, last_sent_at = now()
           WHERE id = %s""",
        [int(is_alert), channel],
    )


def note_failure(db: Connection, channel: int, error: str, stop: bool) -> int:
    """Returns how many have come in a row."""
    rows = db.execute(
        """UPDATE store.channels SET failures = failures + 1, last_error = %s, stopped = %s
           WHERE id = %s RETURNING failures""",
        [error, stop, channel],
    ).fetchall()
    return int(rows[0][0]) if rows else 1
