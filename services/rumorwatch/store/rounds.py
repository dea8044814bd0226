"""Adaptation rounds, of which one runs at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, Literal

from psycopg.types.json import Jsonb

from rumorwatch.store.database import Connection
from rumorwatch_models.adaptation.reports import Report

Outcome = Literal["promoted", "unchanged", "overtaken", "failed", "interrupted"]
Mark = dict[str, Any]

_KEPT = 500
_LOCK = "hashtext('rumorwatch adaptation')"


def take_turn(db: Connection) -> bool:
    """The turn lasts as long as the connection. A round left running has lost its own."""
    ((taken,),) = db.execute(f"SELECT pg_try_advisory_lock({_LOCK})").fetchall()
    if taken:
        db.execute("UPDATE store.rounds SET outcome = 'interrupted' WHERE outcome = 'running'")
    return bool(taken)


def start(db: Connection, active: str) -> int:
    query = "INSERT INTO store.rounds (active) VALUES (%s) RETURNING id"
    ((number,),) = db.execute(query, [active]).fetchall()
    db.execute("DELETE FROM store.rounds WHERE id <= %s", [number - _KEPT])
    return int(number)


def end(
    db: Connection,
    number: int,
    outcome: Outcome,
    reports: Sequence[Report],
    promoted: str | None = None,
    error: str | None = None,
) -> bool:
    """False if another worker has taken the turn meanwhile. The round must then change nothing."""
    query = """UPDATE store.rounds SET outcome = %s, reports = %s, promoted = %s, error = %s,
                   ended_at = now() WHERE id = %s AND outcome = 'running'"""
    values = [outcome, Jsonb(list(map(asdict, reports))), promoted, error, number]
    return bool(db.execute(query, values).rowcount)


def marks(db: Connection, base: str) -> dict[str, Mark]:
    query = "SELECT subject, mark FROM store.studied WHERE base = %s"
    return dict(db.execute(query, [base]).fetchall())


def save_marks(db: Connection, base: str, by_subject: Mapping[str, Mark]) -> None:
    db.execute(
        """INSERT INTO store.studied SELECT %s, * FROM jsonb_each(%s)
           ON CONFLICT (base, subject) DO UPDATE SET mark = excluded.mark""",
        [base, Jsonb(by_subject)],
    )
