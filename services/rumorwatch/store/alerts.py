"""Alerts, and the outbox that carries them out."""

import uuid
from collections.abc import Callable, Collection, Iterable
from typing import Any

from psycopg.types.json import Jsonb

from rumorwatch.alerts import Alert
from rumorwatch.posts import Key
from rumorwatch.store.database import Connection, columns

_KAFKA = "kafka"


def save(db: Connection, alerts: Iterable[tuple[Alert, int]], publish: bool) -> list[Alert]:
    """Stores and returns each alert whose claim has none of its kind. Needs the claims' lock."""
    first = {(claim, alert.kind): alert for alert, claim in reversed(list(alerts))}
    if not first:
        return []
    held = db.execute(
        "SELECT claim_id, kind FROM store.alerts WHERE claim_id = ANY(%s::bigint[])",
        [[claim for claim, _ in first]],
    ).fetchall()
    new = sorted(first.keys() - set(held))
    for key in new:
        _insert(db, first[key], key[0], publish)
    return [first[key] for key in new]


def alerted(db: Connection, conversations: Collection[Key]) -> set[Key]:
    query = """SELECT platform, conversation_id
               FROM unnest(%b::text[], %b::text[]) AS k (platform, conversation_id)
               JOIN store.alerts USING (platform, conversation_id)"""
    return set(db.execute(query, columns(conversations, 2)).fetchall()) if conversations else set()


def _insert(db: Connection, alert: Alert, claim_id: int, publish: bool) -> None:
    conversation = alert.conversation
    ((alert_id, raised_at),) = db.execute(
        """INSERT INTO store.alerts (claim_id, kind, platform, conversation_id, reason)
           VALUES (%s, %s, %s, %s, %s) RETURNING id, raised_at""",
        [claim_id, alert.kind, conversation.platform, conversation.id, alert.reason],
    ).fetchall()
    message = {
        "id": str(uuid.uuid4()),
        "type": "alert.raised",
        "alert_id": alert_id,
        "kind": alert.kind,
        "claim_id": claim_id,
        "platform": conversation.platform,
        "conversation_id": conversation.id,
        "root_id": conversation.root_id,
        "rumor": conversation.rumor,
        "reason": alert.reason,
        "raised_at": raised_at.isoformat(),
    }
    if publish:
        outbox = "INSERT INTO store.outbox (channel, message) VALUES (%s, %s)"
        db.execute(outbox, [_KAFKA, Jsonb(message)])


def deliver(db: Connection, send: Callable[[list[dict[str, Any]]], None]) -> int:
    """Sends some waiting messages, and returns how many. If `send` fails, they stay."""
    taken = db.execute(
        """DELETE FROM store.outbox WHERE number = ANY(ARRAY(
               SELECT number FROM store.outbox WHERE channel = %s
               ORDER BY number LIMIT 500 FOR UPDATE SKIP LOCKED))
           RETURNING number, message""",
        [_KAFKA],
    ).fetchall()
    if taken:
        send([message for _, message in sorted(taken)])
    return len(taken)


def on_platform(db: Connection, platform: str) -> list[tuple[Any, ...]]:
    """The id, kind, root text and reason of each alert, oldest first."""
    query = "SELECT id, kind, text, reason FROM alerts WHERE platform = %s ORDER BY id"
    return db.execute(query, [platform]).fetchall()
