"""The audit log, shadow alerts, what is set up so far, and whole tables to export."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

from rumorwatch.delivery.channels import PAGERS
from rumorwatch.store.database import Connection, records
from rumorwatch.store.pages import Page, window

_SIZE = 100

Table = Literal["decisions", "decided_posts", "training_labels", "audit_log"]


class Entry(BaseModel):
    id: int
    at: datetime
    actor: str
    action: str
    case_id: int | None
    details: dict[str, Any]


class Shadow(BaseModel):
    rule: str
    kind: str
    subject: str
    claim_id: int | None
    text: str | None
    reason: str
    raised_at: datetime


class Progress(BaseModel):
    has_posts: bool
    has_evidence: bool
    has_channel: bool
    has_delivered: bool
    has_cases: bool
    failing_channels: int


def audit(db: Connection, actor: str, case_id: int | None, page: int) -> Page[Entry]:
    query = f"""SELECT * FROM store.audit
                WHERE (%(actor)s = '' OR actor = %(actor)s)
                  AND (%(case)s::bigint IS NULL OR case_id = %(case)s)
                ORDER BY id DESC {window(page, _SIZE)}"""
    rows = records(db, Entry, query, {"actor": actor, "case": case_id})
    return Page[Entry].of(rows, page, _SIZE)


def shadows(db: Connection) -> list[Shadow]:
    query = """SELECT rule, kind, subject, claim_id, left(text, 300) AS text, reason, raised_at
               FROM shadow_alerts ORDER BY raised_at DESC LIMIT 50"""
    return records(db, Shadow, query)


def raised_today(db: Connection, kinds: list[str]) -> dict[str, int]:
    query = """SELECT k, (SELECT count(*) FROM store.alerts
                          WHERE kind = k AND at > now() - interval '24h' AND NOT folded)
               FROM unnest(%s::text[]) AS k"""
    return dict(db.execute(query, [kinds]).fetchall())


def progress(db: Connection) -> Progress:
    query = """SELECT (SELECT max(number) FROM store.posts) IS NOT NULL AS has_posts,
                      (SELECT max(id) FROM store.evidence) IS NOT NULL AS has_evidence,
                      (SELECT max(id) FROM store.cases) IS NOT NULL AS has_cases,
                      count(*) > 0 AS has_channel, count(last_sent_at) > 0 AS has_delivered,
                      count(*) FILTER (WHERE stopped OR failures > 2) AS failing_channels
               FROM store.channels WHERE type = ANY(%s)"""
    return records(db, Progress, query, [list(PAGERS)])[0]


def exported(db: Connection, query: str, values: Mapping[str, Any]) -> Iterator[tuple[Any, ...]]:
    """The column names, and then every row."""
    with db.cursor("export") as cursor:
        cursor.itersize = 2_000
        cursor.execute(query, values)
        yield tuple(column.name for column in cursor.description or ())
        yield from cursor
