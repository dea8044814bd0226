"""Messages that wait to go out. Each commits with what it announces, and has one id for good."""

import uuid
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

from psycopg.types.json import Jsonb

from rumorwatch.delivery.channels import PAGERS
from rumorwatch.store.database import Connection

Message = dict[str, Any]


def message(kind: str, /, **fields: Any) -> Message:
    now = datetime.now(UTC).isoformat()
    return {"id": str(uuid.uuid4()), "type": kind, "timestamp": now, **fields}


def _add(db: Connection, sent: Message, where: str, values: Sequence[object] = ()) -> None:
    """The lock keeps a channel from being removed between the choice and the insert."""
    query = f"""INSERT INTO store.outbox (channel, message)
                SELECT id, %s FROM store.channels WHERE {where} FOR KEY SHARE"""
    db.execute(query, [Jsonb(sent), *values])


def add_for_kafka(db: Connection, sent: Message) -> None:
    db.execute("INSERT INTO store.outbox (message) VALUES (%s)", [Jsonb(sent)])


def add_for_pagers(db: Connection, alert: Message) -> None:
    where = """type = ANY(%s) AND severity <= %s::store.severity
               AND (kinds = '{}' OR %s = ANY(kinds))"""
    _add(db, alert, where, [list(PAGERS), alert["severity"], alert["kind"]])


def add_for_webhooks(db: Connection, sent: Message) -> None:
    _add(db, sent, "type = 'webhook'")


def add_for(db: Connection, channel: int, sent: Message) -> None:
    _add(db, sent, "id = %s", [channel])


def has_webhooks(db: Connection) -> bool:
    return bool(db.execute("SELECT FROM store.channels WHERE type = 'webhook'").fetchall())


def publish(db: Connection, send: Callable[[list[Message]], None]) -> int:
    """Sends some of Kafka's messages, and returns how many. If `send` fails, they stay."""
    taken = db.execute(
        """DELETE FROM store.outbox WHERE number = ANY(ARRAY(
               SELECT number FROM store.outbox WHERE channel IS NULL
               ORDER BY channel, state, number LIMIT 500 FOR UPDATE SKIP LOCKED))
           RETURNING number, message"""
    ).fetchall()
    if taken:
        send([sent for _, sent in sorted(taken)])
    return len(taken)


def oldest(db: Connection, channel: int, state: str, most: int | None) -> dict[int, Message]:
    query = """SELECT number, message FROM store.outbox WHERE (channel, state) = (%s, %s)
               ORDER BY number LIMIT %s"""
    return dict(db.execute(query, [channel, state, most]).fetchall())


def remove(db: Connection, numbers: Sequence[int]) -> None:
    db.execute("DELETE FROM store.outbox WHERE number = ANY(%s::bigint[])", [list(numbers)])


def hold_for_digest(db: Connection, channel: int) -> None:
    """Every waiting alert but those of top severity."""
    db.execute(
        """UPDATE store.outbox SET state = 'for_digest'
           WHERE (channel, state) = (%s, 'waiting') AND message->>'severity' <> 'critical'""",
        [channel],
    )


def note_refusal(db: Connection, number: int, most: int) -> None:
    """After `most` refusals it is set aside, so that the messages behind it can go."""
    db.execute(
        """UPDATE store.outbox SET refusals = refusals + 1,
               state = CASE WHEN refusals + 1 >= %s THEN 'refused' ELSE state END
           WHERE number = %s""",
        [most, number],
    )


def keep_decisions_in_order(db: Connection, channel: int) -> None:
    """What follows a refused message on a decision is set aside with it, to be resumed later."""
    # A merge gives a decision another case, and a change of mind gives a case another decision.
    names = "ARRAY['case ' || (message->>'case_id'), message->>'decision_id']"
    db.execute(
        f"""WITH refused AS MATERIALIZED (
                SELECT array_agg(name) AS names FROM store.outbox, unnest({names}) AS name
                WHERE (channel, state) = (%(channel)s, 'refused') AND message ? 'decision_id')
            UPDATE store.outbox SET state = 'refused'
            WHERE (SELECT names IS NOT NULL FROM refused)
              AND (channel, state) = (%(channel)s, 'waiting')
              AND message ? 'decision_id' AND {names} && (SELECT names FROM refused)""",
        {"channel": channel},
    )
