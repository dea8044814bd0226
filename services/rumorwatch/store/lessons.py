"""What adaptation reads: samples of the stream, and moderators' labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rumorwatch.posts import Key
from rumorwatch.store.database import Connection
from rumorwatch_models.arrays import Array

# A sample looks this many times further back than it is long, past copies and busy accounts.
_REACH = 5
# No account gives more than one post in so many.
_AUTHORS = 50


class Taught(NamedTuple):
    moderator: str
    post: Key
    value: str
    at: float
    batch: int


def _sample(db: Connection, numbers: str, most: int, *values: object) -> dict[Key, int]:
    """The newest of some posts, less exact copies. `numbers` lists them, newest first."""
    rows = db.execute(
        f"""SELECT platform, id, number FROM (
                SELECT *, row_number() OVER (PARTITION BY author ORDER BY number DESC) AS nth FROM (
                    SELECT DISTINCT ON (md5(text))
                           platform, id, number, nullif(author, '') AS author
                    FROM ({numbers} LIMIT %s) k JOIN store.posts USING (number)
                    WHERE text <> '' ORDER BY md5(text), number DESC) once) counted
            WHERE author IS NULL OR nth <= %s ORDER BY number DESC LIMIT %s""",
        [*values, _REACH * most, most // _AUTHORS, most],
        prepare=False,
    )
    return {row[:2]: row[2] for row in rows}


def recent(db: Connection, most: int, after: int = 0, kind: str = "post") -> dict[Key, int]:
    """Posts, roots or replies with a root, by their numbers."""
    where = {"post": "true", "root": "is_root", "reply": "NOT is_root AND stance IS NOT NULL"}[kind]
    query = f"""SELECT post AS number FROM store.labels
                WHERE post > %s AND topic IS NOT NULL AND {where} ORDER BY 1 DESC"""
    return _sample(db, query, most, after)


def about(db: Connection, target: int, base: str, most: int) -> dict[Key, int]:
    """The posts that this base model has read for a target."""
    query = """SELECT post AS number FROM store.target_stances
               WHERE target = %s AND base = %s ORDER BY 1 DESC"""
    return _sample(db, query, most, target, base)


def read_since(db: Connection, target: int, base: str, after: int, most: int) -> int:
    """How many such posts there are after a number, counted no further than `most`."""
    query = """SELECT count(*) FROM (SELECT FROM store.target_stances
               WHERE target = %s AND base = %s AND post > %s LIMIT %s) n"""
    return int(db.execute(query, [target, base, after, most]).fetchall()[0][0])


def evidence(db: Connection, target: int, base: str, posts: Sequence[int]) -> dict[int, Array]:
    query = """SELECT post, evidence FROM store.target_stances
               WHERE post = ANY(%b::bigint[]) AND target = %s AND base = %s"""
    rows = db.execute(query, [list(posts), target, base], binary=True)
    return {post: np.array(found, np.float32) for post, found in rows}


def fingerprints(db: Connection) -> dict[str, tuple[int, str]]:
    """By subject: its labels, from moderators and files, and a sum that any change changes."""
    rows = db.execute(
        """SELECT subject, sum(labels)::int, sum(hashed)::text FROM (
               SELECT subject, count(*) AS labels,
                      sum(hashtext(concat(post, value, moderator))) AS hashed
               FROM store.taught GROUP BY 1
               UNION ALL
               SELECT subject, count(*), sum(file) FROM store.examples GROUP BY 1) each
           GROUP BY 1"""
    )
    return {subject: (labels, hashed) for subject, labels, hashed in rows}


def taught(db: Connection, subject: str, most: int) -> list[Taught]:
    """The newest first. Moderators share `most` evenly, so that none can crowd out the rest."""
    rows = db.execute(
        """WITH own AS (
               SELECT *, row_number() OVER (PARTITION BY moderator ORDER BY at DESC, post) AS nth
               FROM store.taught WHERE subject = %s ORDER BY nth, moderator LIMIT %s)
           SELECT moderator, platform, id, value, extract(epoch FROM at)::float8, batch
           FROM own JOIN store.posts p ON p.number = post ORDER BY at DESC, post""",
        [subject, most],
        prepare=False,
    )
    return [Taught(row[0], row[1:3], *row[3:]) for row in rows]


def save_queue(db: Connection, target: int, posts: Sequence[int]) -> None:
    """Nothing is saved for a target that has been removed meanwhile."""
    db.execute("DELETE FROM store.label_queue WHERE target = %s", [target])
    db.execute(
        """INSERT INTO store.label_queue SELECT t.id, place, post
           FROM (SELECT id FROM store.targets WHERE id = %s FOR KEY SHARE) t,
                unnest(%s::bigint[]) WITH ORDINALITY AS k (post, place)""",
        [target, list(posts)],
    )
