"""Conversations: their roots, their counts, and the lock on them."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict

from rumorwatch.pipeline.labelling import Conversation
from rumorwatch.posts import Key, Post
from rumorwatch.store.database import Connection, columns
from rumorwatch_models.labels import ROLES


def lock(db: Connection, posts: Iterable[Post]) -> dict[Key, Conversation]:
    """The conversations of these posts, made if need be and locked in key order."""
    wanted = sorted({post.conversation for post in posts if post.conversation})
    # An update that never applies still locks the row.
    db.execute(
        """INSERT INTO store.conversations (platform, id, roles)
           SELECT *, array_fill(0, ARRAY[%s::int]) FROM unnest(%b::text[], %b::text[])
           ON CONFLICT (id, platform) DO UPDATE SET posts = 0 WHERE false""",
        [ROLES, *columns(wanted, 2)],
    )
    return find(db, wanted)


def find(db: Connection, keys: Collection[Key]) -> dict[Key, Conversation]:
    rows = db.execute(
        """SELECT platform, id, root_id, posts, ARRAY[supports, denies, queries, comments],
                  roles, rumor
           FROM unnest(%b::text[], %b::text[]) AS k (platform, id)
           JOIN store.conversations USING (platform, id)""",
        columns(keys, 2),
    )
    return {row[:2]: Conversation(*row) for row in rows.fetchall()}


def save(db: Connection, conversations: Sequence[Conversation], version: str) -> None:
    db.execute(
        """UPDATE store.conversations c
           SET root_id = k.root_id, posts = k.posts, rumor = k.rumor, roles = k.roles,
               supports = tally[1], denies = tally[2], queries = tally[3], comments = tally[4],
               model_version = %s
           FROM json_to_recordset(%s) AS k (
               platform text, id text, root_id text, posts int, tally int[], roles int[],
               rumor real)
           WHERE (c.id, c.platform) = (k.id, k.platform)""",
        [version, json.dumps([asdict(conversation) for conversation in conversations])],
    )


def numbers(db: Connection, keys: Collection[Key]) -> dict[Key, int]:
    query = """SELECT platform, id, number FROM unnest(%b::text[], %b::text[]) AS k (platform, id)
               JOIN store.conversations USING (platform, id)"""
    return {row[:2]: row[2] for row in db.execute(query, columns(keys, 2))}


def insults_among(db: Connection, posts: Collection[int]) -> set[int]:
    query = "SELECT post FROM store.insults WHERE post = ANY(%b::bigint[])"
    return {post for (post,) in db.execute(query, [list(posts)])} if posts else set()
