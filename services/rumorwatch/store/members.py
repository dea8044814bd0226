"""The posts of each claim, and the claim's sums over them. Writing needs the claims' lock."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple

from rumorwatch.posts import Key
from rumorwatch.store.database import Connection, columns
from rumorwatch.store.posts import BY_KEY
from rumorwatch_models.text import READ_CHARACTERS


class Follower(NamedTuple):
    post: int
    text: str
    is_repost: bool
    at: datetime | None
    was: int | None
    former_side: str | None
    # Those of its original.
    claim: int | None
    side: str | None


def claims_of(db: Connection, posts: Collection[int]) -> dict[int, int]:
    query = "SELECT post, claim FROM store.members WHERE post = ANY(%b::bigint[])"
    return dict(db.execute(query, [list(posts)]).fetchall())


def by_key(db: Connection, keys: Collection[Key]) -> dict[Key, int]:
    """The claims of these posts."""
    query = f"SELECT p.platform, p.id, claim FROM {BY_KEY} JOIN store.members ON post = p.number"
    return (
        {row[:2]: row[2] for row in db.execute(query, columns(keys, 2)).fetchall()} if keys else {}
    )


def add(
    db: Connection, members: Iterable[tuple[int, int, str, datetime | None]], follows: bool = False
) -> None:
    """Each is a post, its claim, its side and its event time."""
    db.execute(
        """INSERT INTO store.members (post, claim, side, at, author, follows)
           SELECT k.*, hashtextextended(nullif(p.author, ''), hashtext(p.platform)), %s
           FROM unnest(%b::bigint[], %b::bigint[], %b::text[], %s::timestamptz[])
               AS k (post, claim, side, at)
           JOIN store.posts p ON p.number = k.post""",
        [follows, *columns(members, 4)],
    )


def remove(db: Connection, posts: Collection[int]) -> list[int]:
    """Returns those that were removed. A post that a moderator placed stays while it has text."""
    query = """DELETE FROM store.members WHERE post = ANY(%b::bigint[]) AND (
                   NOT pinned OR (SELECT text = '' FROM store.posts WHERE number = post))
               RETURNING post"""
    return [post for (post,) in db.execute(query, [list(posts)])]


def followers(db: Connection, posts: Collection[int]) -> list[Follower]:
    """Those of the posts that repost or quote, and all that repost or quote them.

    Not one that is in a claim by its own words, or on a side that a moderator gave it.
    """
    query = f"""
        SELECT f.number AS post, left(f.text, {READ_CHARACTERS}) AS text, f.is_repost,
               store.time(f) AS at, own.claim AS was, own.side::text AS former_side,
               theirs.claim, theirs.side::text
        FROM store.posts f LEFT JOIN store.members own ON own.post = f.number
        LEFT JOIN store.posts o ON (o.id, o.platform) = (f.original_id, f.platform)
        LEFT JOIN store.members theirs ON theirs.post = o.number
        WHERE f.number = ANY(ARRAY(
                SELECT unnest(CASE WHEN p.original_id IS NOT NULL THEN ARRAY[p.number] END || ARRAY(
                    SELECT number FROM store.posts
                    WHERE original_id = p.id AND platform = p.platform))
                FROM store.posts p WHERE number = ANY(%b::bigint[])))
          AND NOT f.deleted AND coalesce(own.follows, true) AND NOT (
              own.claim IS NOT DISTINCT FROM theirs.claim AND EXISTS (
                  SELECT FROM store.corrections WHERE (post, label) = (f.number, 'side')))"""
    return [Follower(*row) for row in db.execute(query, [list(posts)])]


def set_side(db: Connection, post: int, side: str) -> None:
    db.execute("UPDATE store.members SET side = %s WHERE post = %s", [side, post])


def _add_to_sums(db: Connection, posts: list[int], sign: int) -> None:
    """An author counts with these posts only if the claim has no other post of theirs."""
    db.execute(
        """UPDATE store.claims c
           SET posts = c.posts + %(sign)s * s.posts,
               asserting = c.asserting + %(sign)s * s.asserting,
               disputing = c.disputing + %(sign)s * s.disputing,
               authors = c.authors + %(sign)s * s.authors,
               anonymous = c.anonymous + %(sign)s * s.anonymous,
               roots = c.roots + %(sign)s * s.roots,
               rumor_sum = c.rumor_sum + %(sign)s * s.rumor_sum,
               replies = c.replies + %(sign)s * s.replies,
               backing = c.backing + %(sign)s * s.backing,
               doubting = c.doubting + %(sign)s * s.doubting
           FROM (
               SELECT claim, count(*) AS posts,
                      count(*) FILTER (WHERE side = 'asserts') AS asserting,
                      count(*) FILTER (WHERE side = 'disputes') AS disputing,
                      count(DISTINCT author) FILTER (WHERE NOT EXISTS (
                          SELECT FROM store.members o
                          WHERE (o.author, o.claim) = (m.author, m.claim)
                            AND o.post <> ALL(%(posts)b::bigint[]))) AS authors,
                      count(*) - count(author) AS anonymous,
                      count(rumor) AS roots, coalesce(sum(rumor), 0) AS rumor_sum,
                      sum(replies) AS replies, sum(backing) AS backing, sum(doubting) AS doubting
               FROM store.members m WHERE post = ANY(%(posts)b::bigint[]) GROUP BY claim) s
           WHERE c.id = s.claim""",
        {"posts": posts, "sign": sign},
    )


def _copy_conversations(db: Connection, posts: list[int]) -> None:
    """To support a post that disputes a claim is to doubt the claim."""
    db.execute(
        """UPDATE store.members m
           SET rumor = CASE WHEN m.side <> 'disputes' AND NOT m.follows THEN c.rumor END,
               replies = coalesce(supports + denies + queries + comments, 0),
               backing = coalesce(CASE m.side WHEN 'disputes' THEN denies ELSE supports END, 0),
               doubting = coalesce(
                   queries + CASE m.side WHEN 'disputes' THEN supports ELSE denies END, 0)
           FROM store.posts p LEFT JOIN store.conversations c
               ON (c.id, c.platform, c.root_id) = (p.conversation_id, p.platform, p.id)
           WHERE m.post = ANY(%b::bigint[]) AND p.number = m.post
             AND (c.id IS NOT NULL OR m.rumor IS NOT NULL OR m.replies > 0)""",
        [posts],
    )


def set_times(db: Connection, claims: Collection[int]) -> None:
    """For claims that gained or lost a post. It also moves them in the queue of checks."""
    db.execute(
        """UPDATE store.claims c SET (first_seen_at, last_seen_at, speed) = (
               SELECT first, last, (
                   SELECT count(*) FROM store.members
                   WHERE claim = c.id AND at > last - interval '1 hour')
               FROM (SELECT min(at) AS first, max(at) AS last
                     FROM store.members WHERE claim = c.id) t)
           WHERE c.id = ANY(%b::bigint[])""",
        [list(claims)],
    )
    db.execute(
        """UPDATE store.checks k SET posts = c.posts FROM store.claims c
           WHERE c.id = k.claim AND k.claim = ANY(ARRAY(
               SELECT claim FROM store.checks WHERE claim = ANY(%b::bigint[])
               FOR UPDATE SKIP LOCKED))""",
        [list(claims)],
    )


@contextmanager
def recounted(db: Connection, members: Collection[int], posts: Collection[int]) -> Iterator[None]:
    """Takes the `members` among some posts out of their claims' sums, and then adds the posts anew.

    So the work grows with the posts that changed, and not with the size of their claims.
    """
    if members:
        _add_to_sums(db, list(members), -1)
    yield
    _copy_conversations(db, list(posts))
    _add_to_sums(db, list(posts), 1)
