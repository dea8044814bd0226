"""Posts with their labels, and conversations as trees."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from rumorwatch.errors import NotFoundError
from rumorwatch.store.database import Connection, records
from rumorwatch.store.pages import Page, window

Shown = Literal["all", "support", "deny", "query", "comment", "abusive"]

_SIZE = 100
_IN_CONVERSATION = """store.conversations c JOIN store.posts p
    ON (p.conversation_id, p.platform) = (c.id, c.platform) AND c.number = %(talk)s"""


class Post(BaseModel):
    number: int = Field(description="What this API calls it.")
    id: str
    platform: str
    author: str | None
    text: str
    created_at: datetime | None
    edited_at: datetime | None
    uri: str | None
    url: str | None
    conversation: int | None
    is_root: bool
    stance: str | None
    topic: str | None
    discourse: str | None
    abuse: float | None
    hostility: float | None
    unread: bool = Field(description="It has nothing that the models can read, such as a picture.")
    deleted: bool
    repost_of: str | None
    quote_of: str | None
    imports: list[str]
    rumor: float | None
    claim_id: int | None
    side: str | None
    decision: str | None
    inherited: bool | None
    corrected: list[str]
    depth: int = 0


class Toward(BaseModel):
    id: int
    name: str
    stance: str | None
    corrected: bool


class Filed(BaseModel):
    channel: str
    moderator: str
    number: str


class Conversation(BaseModel):
    number: int
    platform: str
    id: str
    root: int | None
    replies: int
    supports: int
    denies: int
    queries: int
    comments: int
    insults: int
    rumor: float | None


def by_numbers(db: Connection, numbers: Sequence[int], characters: int = 2_000) -> list[Post]:
    """In the order given."""
    query = """
        SELECT p.number, p.id, p.platform, author, left(text, %s) AS text, created_at, edited_at,
               uri, url, c.number AS conversation, is_root, stance, topic, discourse, abuse,
               hostility, p.rumor, unread, deleted, repost_of, quote_of, imports, claim_id,
               claim_side AS side, d.decision, d.inherited,
               ARRAY(SELECT label FROM store.corrections WHERE post = p.number) AS corrected
        FROM unnest(%s::bigint[]) WITH ORDINALITY AS k (number, place)
        JOIN labeled_posts p USING (number)
        LEFT JOIN store.conversations c ON (c.id, c.platform) = (p.conversation_id, p.platform)
        LEFT JOIN LATERAL (
            SELECT made.decision, inherited FROM store.decided_posts covered
            JOIN store.decisions made ON made.id = covered.decision
            WHERE post = p.number ORDER BY covered.decision DESC LIMIT 1) d ON true
        ORDER BY place"""
    return records(db, Post, query, [characters, list(numbers)]) if numbers else []


def paged(
    db: Connection, query: str, values: Mapping[str, object], page: int, size: int
) -> Page[Post]:
    """`query` gives the posts' numbers, in order."""
    rows = db.execute(f"{query} {window(page, size)}", values, prepare=False)
    return Page[Post].of(by_numbers(db, [number for (number,) in rows]), page, size)


def post(db: Connection, number: int) -> Post:
    if not (found := by_numbers(db, [number], 100_000)):
        raise NotFoundError(f"There is no post {number}.")
    return found[0]


def context(db: Connection, number: int) -> list[Post]:
    """The root and the parent that a post answers."""
    query = """SELECT r.number FROM store.posts p
               LEFT JOIN store.conversations c
                   ON (c.id, c.platform) = (p.conversation_id, p.platform)
               JOIN store.posts r
                   ON r.platform = p.platform AND r.id = ANY(ARRAY[c.root_id, p.parent_id])
               WHERE p.number = %s AND r.number <> p.number ORDER BY r.id <> c.root_id"""
    return by_numbers(db, [found for (found,) in db.execute(query, [number])])


def toward(db: Connection, number: int) -> list[Toward]:
    query = """SELECT t.id, t.name, CASE WHEN s.id IS NULL THEN 'none' ELSE s.stance END AS stance,
                      EXISTS (SELECT FROM store.corrections
                              WHERE (post, target) = (%(post)s, t.id)) AS corrected
               FROM store.targets t
               LEFT JOIN store.target_stances s ON (s.post, s.target) = (%(post)s, t.id)
               ORDER BY s.id IS NULL, t.id"""
    return records(db, Toward, query, {"post": number})


def reports(db: Connection, number: int) -> list[Filed]:
    query = """SELECT channel, moderator, number FROM store.reports
               WHERE post = %s AND number IS NOT NULL"""
    return records(db, Filed, query, [number])


def conversation(db: Connection, number: int) -> Conversation:
    query = """SELECT c.number, c.platform::text, c.id::text, root.number AS root,
                      posts - (root_id IS NOT NULL)::int AS replies, supports, denies, queries,
                      comments, rumor,
                      (SELECT count(*) FROM store.insults WHERE conversation = c.number) AS insults
               FROM store.conversations c
               LEFT JOIN store.posts root ON (root.id, root.platform) = (c.root_id, c.platform)
               WHERE c.number = %s"""
    if not (found := records(db, Conversation, query, [number])):
        raise NotFoundError(f"There is no conversation {number}.")
    return found[0]


def in_tree_order(
    rows: Sequence[tuple[int, str, str | None]], root: int | None
) -> list[tuple[int, int]]:
    """From each post's number, id and parent: every number once, with its depth.

    A reply whose parent is missing, or that is in a loop of replies, hangs from the root.
    """
    known, children = {name for _, name, _ in rows}, defaultdict[str | None, list[int]](list)
    for place, (number, _, parent) in enumerate(rows):
        if number != root:
            children[parent if parent in known else None].append(place)
    first = [place for place, row in enumerate(rows) if row[0] == root]
    order: dict[int, int] = {}
    for start in (*first, *children[None], *range(len(rows))):
        pending = [(start, int(rows[start][0] != root))]
        while pending:
            place, depth = pending.pop()
            number, name, _ = rows[place]
            if number not in order:
                order[number] = depth
                pending += [(child, depth + 1) for child in reversed(children.get(name, ()))]
    return list(order.items())


def _tree(
    db: Connection,
    talk: Conversation,
    rows: list[tuple[int, str, str | None]],
    page: int,
    size: int,
) -> Page[Post]:
    depths = dict(in_tree_order(rows, talk.root)[(page - 1) * size : page * size + 1])
    posts = by_numbers(db, list(depths))
    for each in posts:
        each.depth = depths[each.number]
    return Page[Post].of(posts, page, size)


def thread(db: Connection, talk: Conversation, shown: Shown, page: int) -> Page[Post]:
    values = {"talk": talk.number, "stance": shown}
    if shown == "abusive":
        query = """SELECT post FROM store.insults WHERE conversation = %(talk)s
                   ORDER BY hostility DESC, post"""
        return paged(db, query, values, page, _SIZE)
    if shown != "all":
        query = f"""SELECT p.number FROM {_IN_CONVERSATION} JOIN store.labels l ON l.post = p.number
                    WHERE stance = %(stance)s AND NOT is_root ORDER BY p.created_at, p.number"""
        return paged(db, query, values, page, _SIZE)
    query = f"""SELECT p.number, p.id::text, p.parent_id::text FROM {_IN_CONVERSATION}
                ORDER BY p.created_at, p.number"""
    return _tree(db, talk, db.execute(query, values, binary=True).fetchall(), page, _SIZE)


def opening(db: Connection, talk: Conversation, size: int) -> Page[Post]:
    """The root and the replies that were stored first."""
    query = f"""SELECT number, id::text, parent_id::text FROM store.posts WHERE number = ANY(
                    %(root)s::bigint || ARRAY(SELECT p.number FROM {_IN_CONVERSATION}
                                              ORDER BY p.number + 0 LIMIT %(size)s + 1))
                ORDER BY created_at, number"""
    rows = db.execute(query, {"talk": talk.number, "root": talk.root, "size": size}).fetchall()
    return _tree(db, talk, rows, 1, size)
