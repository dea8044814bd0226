"""Alerts, and the outbox that carries them out."""

import uuid
from collections.abc import Callable
from typing import Any

from psycopg.types.json import Jsonb

from rumorwatch.alerts import Alert
from rumorwatch.store.database import Connection

_KAFKA = "kafka"


def save(db: Connection, alert: Alert, publish: bool) -> int:
    """Stores an alert under a new claim, and returns the claim's id."""
    conversation = alert.conversation
    ((alert_id, claim_id, raised_at),) = db.execute(
        """WITH claim AS (INSERT INTO store.claims DEFAULT VALUES RETURNING id)
           INSERT INTO store.alerts (claim_id, kind, platform, conversation_id, reason)
           SELECT id, %s, %s, %s, %s FROM claim RETURNING id, claim_id, raised_at""",
        [alert.kind, conversation.platform, conversation.id, alert.reason],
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
    return int(claim_id)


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
