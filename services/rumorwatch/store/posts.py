"""Posts and their vectors."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields

from pgvector import HalfVector
from psycopg.errors import UniqueViolation

from rumorwatch.errors import ContentionError
from rumorwatch.pipeline.labelling import Encoded
from rumorwatch.posts import Key, Post
from rumorwatch.store.database import Connection, columns
from rumorwatch_models.text import READ_CHARACTERS

_FIELDS = [field.name for field in fields(Post) if field.compare]
_CHANGING = [name for name in _FIELDS if name not in ("platform", "id", "parent_id", "created_at")]
_POST = ", ".join(f"p.{name}" for name in _FIELDS)
BY_KEY = (
    "unnest(%b::text[], %b::text[]) AS k (platform, id) JOIN store.posts p USING (platform, id)"
)
_WAITING_REPLIES = """LATERAL (
    SELECT platform, id, parent_id FROM store.posts
    WHERE conversation_id IS NULL AND (parent_id, platform) = (k.id, k.platform) OFFSET 0) p"""


def find(db: Connection, keys: Collection[Key], lock: bool = False) -> dict[Key, Post]:
    locking = "ORDER BY p.platform, p.id FOR NO KEY UPDATE OF p" if lock else ""
    rows = db.execute(f"SELECT {_POST} FROM {BY_KEY} {locking}", columns(keys, 2), binary=True)
    return {row[:2]: Post(*row) for row in rows.fetchall()}


def numbers(db: Connection, keys: Collection[Key]) -> dict[Key, int]:
    rows = db.execute(f"SELECT p.platform, p.id, p.number FROM {BY_KEY}", columns(keys, 2))
    return {row[:2]: row[2] for row in rows.fetchall()}


def by_number(db: Connection, number: int) -> Post | None:
    row = db.execute(f"SELECT {_POST} FROM store.posts p WHERE number = %s", [number]).fetchone()
    return Post(*row) if row else None


def insert(db: Connection, posts: Sequence[Post]) -> None:
    try:
        with db.cursor().copy(f"COPY store.posts ({', '.join(_FIELDS)}) FROM STDIN") as copy:
            for post in sorted(posts, key=lambda post: post.key):
                copy.write_row([getattr(post, name) for name in _FIELDS])
    except UniqueViolation as error:
        raise ContentionError from error


def update(db: Connection, posts: Sequence[Post]) -> None:
    """Writes what can change in a stored post. One with no text keeps no vector."""
    if not posts:
        return
    rows = [{name: getattr(p, name) for name in ("platform", "id", *_CHANGING)} for p in posts]
    db.execute(
        f"""WITH changed AS (
                UPDATE store.posts p SET {", ".join(f"{name} = k.{name}" for name in _CHANGING)}
                FROM json_populate_recordset(NULL::store.posts, %s) k
                WHERE (p.id, p.platform) = (k.id, k.platform) RETURNING p.number, p.text)
            DELETE FROM store.post_vectors
            WHERE post = ANY(ARRAY(SELECT number FROM changed WHERE text = ''))""",
        [json.dumps(rows, default=str)],
    )


def save_vectors(db: Connection, posts: Sequence[Encoded], encoder: str) -> None:
    if posts := [each for each in posts if each.post.text]:
        db.execute(
            """INSERT INTO store.post_vectors (encoder, post, vector)
               SELECT %s, p.number, k.vector
               FROM unnest(%b::text[], %b::text[], %b::halfvec[]) AS k (platform, id, vector)
               JOIN store.posts p USING (platform, id)
               ON CONFLICT (post) DO UPDATE
               SET encoder = excluded.encoder, vector = excluded.vector""",
            [encoder, *columns(((*each.post.key, HalfVector(each.vector)) for each in posts), 3)],
        )


def find_encoded(
    db: Connection, keys: Collection[Key], encoder: str
) -> tuple[dict[Key, Encoded], list[Post]]:
    """Posts, cut to what the models read: those with a vector of this encoder, and the rest."""
    if not keys:
        return {}, []
    rows = db.execute(
        f"""SELECT p.platform, p.id, left(p.text, {READ_CHARACTERS}), p.parent_id,
                   p.conversation_id, v.vector
            FROM {BY_KEY} LEFT JOIN store.post_vectors v ON v.post = p.number AND v.encoder = %s""",
        [*columns(keys, 2), encoder],
        binary=True,
    ).fetchall()
    found = {r[:2]: Encoded(Post(*r[:5]), r[5].to_numpy()) for r in rows if r[5] is not None}
    return found, [Post(*row[:5]) for row in rows if row[5] is None]


def find_dependents(db: Connection, parents: Iterable[Post], whole: Collection[Key]) -> list[Key]:
    """The replies to these posts, and every post of the `whole` conversations."""
    placed = ((*post.key, post.conversation_id) for post in parents if post.conversation_id)
    return db.execute(
        """SELECT p.platform, p.id
           FROM unnest(%b::text[], %b::text[], %b::text[])
               AS k (platform, parent_id, conversation_id)
           JOIN store.posts p USING (platform, parent_id, conversation_id)
           UNION ALL
           SELECT p.platform, p.id
           FROM unnest(%b::text[], %b::text[]) AS k (platform, conversation_id)
           JOIN store.posts p USING (platform, conversation_id)""",
        [*columns(placed, 3), *columns(whole, 2)],
    ).fetchall()


def find_placeable(
    db: Connection, near: Collection[Key] | None
) -> tuple[dict[Key, Post], dict[Key, Post]]:
    """Waiting replies under a post that has a conversation, at any depth, and those posts.

    With `near`, the search starts only from these posts and their replies.
    """
    start = "SELECT platform, id, parent_id FROM store.posts WHERE conversation_id IS NULL"
    if near is not None:
        # OFFSET 0 fixes each lookup's index. With no waiting reply in its statistics, the planner
        # would otherwise scan them all for every key.
        start = f"""
            WITH k AS (SELECT * FROM unnest(%b::text[], %b::text[]) AS k (platform, id))
            SELECT p.platform, p.id, p.parent_id FROM k, LATERAL (
                SELECT * FROM store.posts WHERE (id, platform) = (k.id, k.platform) OFFSET 0) p
            WHERE p.conversation_id IS NULL
            UNION ALL
            SELECT p.* FROM k, {_WAITING_REPLIES}"""
    keys = db.execute(
        f"""WITH RECURSIVE start AS MATERIALIZED ({start}), placeable (platform, id) AS (
                SELECT platform, id FROM start WHERE (
                    SELECT p.conversation_id IS NOT NULL FROM store.posts p
                    WHERE (p.id, p.platform) = (start.parent_id, start.platform))
                UNION
                SELECT p.platform, p.id FROM placeable k, {_WAITING_REPLIES}
            ) SELECT platform, id FROM placeable""",
        None if near is None else columns(near, 2),
    ).fetchall()
    if not keys:
        return {}, {}
    replies = find(db, keys)
    return replies, find(db, {p.parent for p in replies.values() if p.parent} - replies.keys())
