"""The sources that are imported on a schedule, and a summary of every source."""

from datetime import timedelta
from typing import Any

from rumorwatch.library.evidence import Source
from rumorwatch.store.database import Connection


def schedule(db: Connection, source: Source, every: timedelta) -> None:
    unschedule(db, source.name)
    db.execute(
        """INSERT INTO store.feeds (source, address, link, published, every, due_at)
           VALUES (%s, %s, %s, %s, %s, now() + %s)""",
        [source.name, source.address, source.link, source.published, every, every],
    )


def unschedule(db: Connection, name: str) -> None:
    db.execute("DELETE FROM store.feeds WHERE source = %s", [name])


def take_due(db: Connection) -> Source | None:
    """Until `report` says how it went, it is due again within a quarter of an hour."""
    rows = db.execute(
        """UPDATE store.feeds SET due_at = now() + least(every, interval '15 minutes')
           WHERE source = (SELECT source FROM store.feeds WHERE due_at <= now()
                           ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
           RETURNING address, link, published"""
    ).fetchall()
    return Source(*rows[0]) if rows else None


def report(db: Connection, name: str, problem: str | None, done: bool) -> None:
    db.execute(
        """UPDATE store.feeds
           SET last_error = %s, due_at = CASE WHEN %s THEN now() + every ELSE due_at END
           WHERE source = %s""",
        [problem, done, name],
    )


def summaries(db: Connection) -> list[tuple[Any, ...]]:
    """Each source's fact-checks, the unrated among them, passages, schedule and last error."""
    return db.execute(
        """SELECT source, sum(factchecks), sum(unrated), sum(passages), max(every), max(last_error)
           FROM (SELECT source, (NOT is_passage)::int AS factchecks,
                        (NOT is_passage AND rating IS NULL)::int AS unrated,
                        is_passage::int AS passages,
                        NULL::interval AS every, NULL AS last_error
                 FROM store.evidence
                 UNION ALL SELECT source, 0, 0, 0, every, last_error FROM store.feeds) s
           GROUP BY source ORDER BY source"""
    ).fetchall()
