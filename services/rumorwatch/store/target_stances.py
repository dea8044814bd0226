"""A row for each post that is about a target. Those with no stance yet are a leased queue."""

import json
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from rumorwatch.pipeline.watchlist import Answer
from rumorwatch.posts import Key
from rumorwatch.store.database import Connection, columns
from rumorwatch.store.posts import BY_KEY
from rumorwatch_models.serving.interface import Versions

EVERY_POST = 2**63 - 1
# How long the work of a reader that died waits for another.
_LEASE_SECONDS = 20


class Job(NamedTuple):
    id: int
    post: Key
    target: str


class Old(NamedTuple):
    id: int
    number: int
    post: Key
    # None if another base model read the post.
    evidence: list[float] | None


def _counted(change: str) -> str:
    """Adds to the counts by time what `change` returns: post, target, unread, favor and against."""
    return f"""
        WITH change (post, target, unread, favor, against) AS ({change})
        INSERT INTO store.target_counts AS n (target, at, unread, favor, against, live)
        SELECT target, date_bin('10 minutes', coalesce(store.time(p), 'epoch'), 'epoch'),
               sum(unread), sum(favor), sum(against),
               bool_or(p.live AND p.ingested_at > now() - interval '24h')
        FROM change JOIN store.posts p ON p.number = post
        GROUP BY 1, 2 ORDER BY 1, 2
        ON CONFLICT (target, at) DO UPDATE
        SET unread = n.unread + excluded.unread, favor = n.favor + excluded.favor, unseen = true,
            against = n.against + excluded.against, live = n.live AND n.unseen OR excluded.live"""


def _is(row: str, stance: str) -> str:
    return f"({row}.stance IS NOT DISTINCT FROM '{stance}')::int"


def add(db: Connection, pairs: Sequence[tuple[Key, int]]) -> None:
    if pairs:
        change = """INSERT INTO store.target_stances (post, target)
                    SELECT p.number, k.target
                    FROM unnest(%b::text[], %b::text[], %s::int[]) AS k (platform, id, target)
                    JOIN store.posts p USING (platform, id) ON CONFLICT DO NOTHING
                    RETURNING post, target, 1, 0, 0"""
        db.execute(_counted(change), columns(((*key, target) for key, target in pairs), 3))


def forget(db: Connection, posts: Collection[Key]) -> None:
    """For edited posts. An answer on the old text then finds its row gone, and is dropped."""
    if posts:
        change = f"""DELETE FROM store.target_stances s
                     WHERE post = ANY(ARRAY(SELECT number FROM {BY_KEY}))
                     RETURNING post, target, -(stance IS NULL)::int,
                               -{_is("s", "favor")}, -{_is("s", "against")}"""
        db.execute(_counted(change), columns(posts, 2))


def lease(db: Connection, most: int, last_post: int, newest: bool) -> list[Job]:
    rows = db.execute(
        f"""UPDATE store.target_stances s SET leased_until = now() + make_interval(secs => %s)
           FROM store.posts p, store.targets t
           WHERE s.id = ANY(ARRAY(
               SELECT id FROM store.target_stances
               WHERE stance IS NULL AND post <= %s AND leased_until < now()
               ORDER BY post {"DESC" if newest else "ASC"} LIMIT %s FOR UPDATE SKIP LOCKED))
             AND p.number = s.post AND t.id = s.target
           RETURNING s.id, p.platform, p.id, t.name""",
        [_LEASE_SECONDS, last_post, most],
    )
    return [Job(job, (platform, post), target) for job, platform, post, target in rows.fetchall()]


def answer(db: Connection, answers: Mapping[int, Answer], versions: Versions) -> None:
    """By job. A row that has an answer, from another reader or from a moderator, keeps it."""
    change = f"""UPDATE store.target_stances s
                 SET stance = k.stance, probability = k.probability, evidence = k.evidence,
                     model_version = %s, base = %s
                 FROM json_to_recordset(%s) AS k (
                     id bigint, stance text, probability real, evidence real[])
                 WHERE s.id = k.id AND s.stance IS NULL
                 RETURNING post, target, -1, {_is("s", "favor")}, {_is("s", "against")}"""
    rows = [{"id": job} | each._asdict() for job, each in answers.items()]
    db.execute(_counted(change), [versions.labels, versions.base, json.dumps(rows)])


def answered(db: Connection, target: int, below: int, most: int, versions: Versions) -> list[Old]:
    """Locks the next stances that another version gave, the newest first."""
    rows = db.execute(
        """SELECT s.id, post, p.platform, p.id, CASE WHEN base = %s THEN evidence END
           FROM (SELECT * FROM store.target_stances
                 WHERE target = %s AND post < %s AND stance IS NOT NULL
                   AND model_version IS DISTINCT FROM %s
                 ORDER BY post DESC LIMIT %s FOR UPDATE) s
           JOIN store.posts p ON p.number = post ORDER BY post DESC""",
        [versions.base, target, below, versions.labels, most],
    )
    return [Old(job, number, (platform, post), read) for job, number, platform, post, read in rows]


def answer_again(db: Connection, answers: Mapping[int, Answer | None], version: str) -> None:
    """By job, for locked rows. With None a row goes back into the queue. A correction stands."""
    change = f"""UPDATE store.target_stances s SET model_version = %s,
                     stance = CASE WHEN was.corrected THEN s.stance ELSE k.stance END,
                     probability = CASE WHEN was.corrected THEN 1 ELSE k.probability END
                 FROM unnest(%s::bigint[], %s::text[], %s::real[]) AS k (id, stance, probability),
                      LATERAL (SELECT stance, EXISTS (
                          SELECT FROM store.corrections c
                          WHERE (c.post, c.label, c.target) = (o.post, 'target', o.target)
                          ) AS corrected FROM store.target_stances o WHERE id = k.id) was
                 WHERE s.id = k.id
                 RETURNING post, target, (s.stance IS NULL)::int,
                           {_is("s", "favor")} - {_is("was", "favor")},
                           {_is("s", "against")} - {_is("was", "against")}"""
    rows = ((job, *(each[:2] if each else (None, None))) for job, each in answers.items())
    db.execute(_counted(change), [version, *columns(rows, 3)])


def correct(db: Connection, post: Key, target: int, stance: str) -> None:
    add(db, [(post, target)])
    change = f"""UPDATE store.target_stances s SET stance = %s, probability = 1
                 FROM (SELECT id, stance FROM store.target_stances
                       WHERE (post, target) = ((SELECT number FROM {BY_KEY}), %s) FOR UPDATE) was
                 WHERE s.id = was.id
                 RETURNING post, target, -(was.stance IS NULL)::int,
                           {_is("s", "favor")} - {_is("was", "favor")},
                           {_is("s", "against")} - {_is("was", "against")}"""
    db.execute(_counted(change), [stance, *columns([post], 2), target])


def take_unseen_counts(db: Connection, most: int) -> list[tuple[int, datetime]]:
    """Not those of a target that is being scanned or answered again: its usual is not known yet."""
    return db.execute(
        """UPDATE store.target_counts n SET unseen = false FROM (
               SELECT target, at FROM store.target_counts
               WHERE unseen AND (
                   SELECT wanted_from >= scanned_from AND stale_below = 0
                   FROM store.targets WHERE id = target)
               ORDER BY target, at LIMIT %s FOR UPDATE SKIP LOCKED) k
           WHERE (n.target, n.at) = (k.target, k.at) RETURNING n.target, n.at""",
        [most],
    ).fetchall()


def waiting(db: Connection, last_post: int, since: datetime) -> int:
    """The pairs to read among posts up to a number, unfinished scans, and unseen counts.

    Counts `since` a time are left out: on a live stream they never stop changing.
    """
    ((count,),) = db.execute(
        """SELECT (SELECT count(*) FROM store.target_stances WHERE stance IS NULL AND post <= %s)
                + (SELECT count(*) FROM store.targets
                   WHERE wanted_from < scanned_from OR stale_below > 0)
                + (SELECT count(*) FROM store.target_counts WHERE unseen AND at < %s)""",
        [last_post, since],
    ).fetchall()
    return int(count)
