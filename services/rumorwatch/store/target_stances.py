"""A row for each post that is about a target. Those with no stance yet are a leased queue."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from rumorwatch.posts import Key
from rumorwatch.store.database import Connection, columns
from rumorwatch.store.posts import BY_KEY

EVERY_POST = 2**63 - 1
# How long the work of a reader that died waits for another.
_LEASE_SECONDS = 20


class Job(NamedTuple):
    id: int
    post: Key
    target: str


def add(db: Connection, pairs: Sequence[tuple[Key, int]]) -> None:
    if pairs:
        db.execute(
            """INSERT INTO store.target_stances (post, target)
               SELECT p.number, k.target
               FROM unnest(%b::text[], %b::text[], %s::int[]) AS k (platform, id, target)
               JOIN store.posts p USING (platform, id) ON CONFLICT DO NOTHING""",
            columns(((*key, target) for key, target in pairs), 3),
        )


def forget(db: Connection, posts: Collection[Key]) -> None:
    """For edited posts. An answer on the old text then finds its row gone, and is dropped."""
    if posts:
        query = (
            f"DELETE FROM store.target_stances WHERE post = ANY(ARRAY(SELECT number FROM {BY_KEY}))"
        )
        db.execute(query, columns(posts, 2))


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


def answer(
    db: Connection, jobs: Sequence[Job], answers: Sequence[tuple[str, float]], version: str
) -> None:
    db.execute(
        """UPDATE store.target_stances s
           SET stance = k.stance, probability = k.probability, model_version = %s
           FROM unnest(%s::bigint[], %s::text[], %s::real[]) AS k (id, stance, probability)
           WHERE s.id = k.id""",
        [version, [job.id for job in jobs], *columns(answers, 2)],
    )


def waiting(db: Connection, last_post: int) -> int:
    """The pairs still to read among posts up to a number, and one for each unfinished scan."""
    ((count,),) = db.execute(
        """SELECT (SELECT count(*) FROM store.target_stances WHERE stance IS NULL AND post <= %s)
                + (SELECT count(*) FROM store.targets WHERE wanted_from < scanned_from)""",
        [last_post],
    ).fetchall()
    return int(count)
