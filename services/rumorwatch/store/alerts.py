"""Alerts, and what shadow rules would have raised. Writing an alert needs the claims' lock."""

import json
from collections.abc import Collection, Sequence
from dataclasses import asdict, fields
from datetime import date, datetime
from typing import Any

from psycopg.rows import dict_row

from rumorwatch.alerts.cases import BUDGET_WINDOW, Alert, severity_of
from rumorwatch.alerts.rules import Hit
from rumorwatch.alerts.subjects import Sight
from rumorwatch.store.database import Connection

_FIELDS = ", ".join(field.name for field in fields(Alert)).replace("severity", "severity::text")


def of_cases(db: Connection, ids: Collection[int]) -> list[Alert]:
    query = f"""SELECT {_FIELDS} FROM store.alerts
                WHERE case_id = ANY(%b::bigint[]) AND NOT folded ORDER BY id"""
    return [Alert(*row) for row in db.execute(query, [list(ids)])] if ids else []


def create(db: Connection, case_id: int, hit: Hit, sight: Sight) -> Alert:
    (row,) = db.execute(
        f"""INSERT INTO store.alerts
                (case_id, kind, rule, reason, score, severity, paged, told_reach, at)
            VALUES (%s, %s, %s, %s, %s, %s, false, %s, %s) RETURNING {_FIELDS}""",
        [
            *(case_id, hit.rule.kind, hit.rule.name, hit.reason, hit.score),
            *(severity_of(hit.score), sight.reach, sight.at),
        ],
    ).fetchall()
    return Alert(*row)


def save(db: Connection, alerts: Sequence[Alert]) -> None:
    db.execute(
        """UPDATE store.alerts a
           SET rule = k.rule, reason = k.reason, score = k.score, severity = k.severity,
               holds = k.holds, paged = k.paged, told_reach = k.told_reach
           FROM json_populate_recordset(NULL::store.alerts, %s) k WHERE a.id = k.id""",
        [json.dumps([asdict(alert) for alert in alerts])],
    )


def move(db: Connection, from_case: int, to_case: int) -> None:
    db.execute(
        """UPDATE store.alerts a SET case_id = %(to)s, folded = EXISTS (
               SELECT FROM store.alerts WHERE (case_id, kind) = (%(to)s, a.kind) AND NOT folded)
           WHERE case_id = %(from)s AND NOT folded""",
        {"from": from_case, "to": to_case},
    )


def scores_near(db: Connection, kind: str, at: datetime) -> list[float]:
    """Of the day before. The day after counts too, for a file that is not in time order."""
    query = """SELECT score FROM store.alerts
               WHERE kind = %s AND at > %s AND at < %s AND NOT folded"""
    return [score for (score,) in db.execute(query, [kind, at - BUDGET_WINDOW, at + BUDGET_WINDOW])]


def describe(db: Connection, alert_id: int) -> dict[str, Any]:
    """For a message, and so with no text."""
    query = """SELECT a.id AS alert_id, a.case_id, a.kind, a.severity::text, a.score, a.rule,
                      a.reason, c.subject, c.claim_id, c.target, c.platform, c.conversation_id,
                      c.post_id, c.uri, c.reopened
               FROM store.alerts a JOIN store.case_subjects c ON c.id = a.case_id WHERE a.id = %s"""
    return db.cursor(row_factory=dict_row).execute(query, [alert_id]).fetchall()[0]


def save_shadows(db: Connection, hits: Sequence[tuple[Sight, Hit]]) -> None:
    rows = [
        (
            *(hit.rule.name, sight.subject, sight.ref),
            sight.at.date() if sight.subject == "target" else date.min,
            *(hit.rule.kind, hit.reason, hit.score),
        )
        for sight, hit in hits
    ]
    if rows:
        query = """INSERT INTO store.shadow_alerts VALUES (%s, %s, %s, %s, %s, %s, %s)
                   ON CONFLICT DO NOTHING"""
        db.cursor().executemany(query, sorted(rows))


def newest(db: Connection) -> int:
    return int(db.execute("SELECT coalesce(max(id), 0) FROM store.alerts").fetchall()[0][0])


def since(db: Connection, last: int) -> tuple[dict[str, int], int]:
    """Of the alerts after one: how many there are of each kind, and how many paged nobody."""
    query = """SELECT kind, count(*), count(*) FILTER (WHERE NOT paged) FROM store.alerts
               WHERE id > %s AND NOT folded GROUP BY kind ORDER BY kind"""
    rows = db.execute(query, [last]).fetchall()
    return {kind: count for kind, count, _ in rows}, sum(silent for *_, silent in rows)


def listed(db: Connection) -> list[tuple[Any, ...]]:
    """The kind, text and reason of each alert that still holds, the highest first."""
    query = "SELECT kind, text, reason FROM alerts WHERE holds ORDER BY score DESC, id"
    return db.execute(query).fetchall()


def roots_under(db: Connection, kind: str) -> list[tuple[str, int, float]]:
    """Each root whose claim has an alert of a kind: its id, the alert, and the minutes to it."""
    query = """SELECT v.root_id::text, a.id,
                      greatest(0, extract(epoch FROM a.happened_at - v.created_at) / 60)::float8
               FROM conversations v JOIN alerts a USING (claim_id) WHERE a.kind = %s"""
    return db.execute(query, [kind]).fetchall()


def cases_of(db: Connection, alerts: Sequence[int]) -> list[tuple[int, int, int]]:
    """Each alert with its case, and that case's version."""
    query = """SELECT a.id, c.id, c.version FROM store.alerts a
               JOIN store.cases c ON c.id = a.case_id WHERE a.id = ANY(%s::bigint[])"""
    return db.execute(query, [list(alerts)]).fetchall()
