"""Decisions, the posts that each covers, and the messages about both. All need the claims' lock."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from psycopg.rows import dict_row

from rumorwatch.pipeline.labelling import chunks
from rumorwatch.store import outbox
from rumorwatch.store.database import Connection

# Keeps a webhook's body near 20 kB.
_POSTS_A_MESSAGE = 100


def _announce(db: Connection, event: str, covered: Iterable[tuple[int, int | None]]) -> None:
    """`covered` has a decision and a post in each row. A decision with no post is still told."""
    posts = defaultdict[int, list[int]](list)
    for decision, post in covered:
        posts[decision] += [post] if post else []
    if not posts or not outbox.has_webhooks(db):
        return
    rows = db.cursor(row_factory=dict_row)
    for decision, numbers in sorted(posts.items()):
        (about,) = rows.execute(
            """SELECT id AS decision_id, case_id, subject, claim_id, decision, moderator, undone_by
               FROM decisions WHERE id = %s""",
            [decision],
        ).fetchall()
        for some in list(chunks(sorted(numbers), _POSTS_A_MESSAGE)) or [[]]:
            named = rows.execute(
                """SELECT store.uri(p), p.platform::text, p.id::text FROM store.posts p
                   WHERE number = ANY(%s::bigint[]) ORDER BY number""",
                [list(some)],
            ).fetchall()
            outbox.add_for_webhooks(db, outbox.message(f"decision.{event}", **about, posts=named))


def add(
    db: Connection, case_id: int, decision: str, moderator: str, note: str | None, seen: int | None
) -> int:
    """The posts that were stored after the one numbered `seen` only inherit it."""
    ((number,),) = db.execute(
        """INSERT INTO store.decisions (case_id, decision, moderator, note)
           VALUES (%s, %s, %s, %s) RETURNING id""",
        [case_id, decision, moderator, note],
    ).fetchall()
    covered = db.execute(
        """INSERT INTO store.decided_posts
           SELECT post, %s, coalesce(post > %s::bigint, false) FROM store.case_posts
           WHERE case_id = %s AND %s RETURNING post, inherited""",
        [number, seen, case_id, decision != "investigating"],
    ).fetchall()
    _announce(db, "made", [(number, None), *((number, post) for post, late in covered if not late)])
    _announce(db, "inherited", [(number, post) for post, late in covered if late])
    return int(number)


def undo(db: Connection, case_id: int, moderator: str) -> list[int]:
    """Ends the decisions that stand, of which a merge can leave several, and returns them."""
    ended = db.execute(
        """UPDATE store.decisions SET undone_by = %s, undone_at = now()
           WHERE case_id = %s AND undone_at IS NULL RETURNING id""",
        [moderator, case_id],
    ).fetchall()
    ids = [number for (number,) in ended]
    query = """DELETE FROM store.decided_posts WHERE decision = ANY(%s::bigint[])
               RETURNING decision, post"""
    _announce(db, "undone", [*((number, None) for number in ids), *db.execute(query, [ids])])
    return ids


def withdraw(db: Connection, posts: Collection[int], edited: Collection[int]) -> None:
    """From those of the posts that are no longer their case's, or no longer say what was judged."""
    released = db.execute(
        """DELETE FROM store.decided_posts k USING store.decisions d
           WHERE k.post = ANY(%b::bigint[]) AND d.id = k.decision
             AND (k.post = ANY(%b::bigint[]) OR NOT EXISTS (
                 SELECT FROM store.case_posts WHERE (case_id, post) = (d.case_id, k.post) OFFSET 0))
           RETURNING k.decision, k.post""",
        [list(posts), list(edited)],
    )
    _announce(db, "withdrawn", released.fetchall())


def inherit(db: Connection, posts: Collection[int]) -> None:
    """Those of the posts that assert a decided claim come under its decision."""
    covered = db.execute(
        """INSERT INTO store.decided_posts
           SELECT m.post, (SELECT max(id) FROM store.decisions WHERE case_id = c.id
                               AND decision = c.decision AND undone_at IS NULL), true
           FROM store.members m JOIN store.cases c ON (c.ref, c.subject) = (m.claim, 'claim')
           WHERE m.post = ANY(%b::bigint[]) AND m.side = 'asserts' AND c.status = 'closed'
             AND NOT EXISTS (
                 SELECT FROM store.decided_posts k JOIN store.decisions d ON d.id = k.decision
                 WHERE k.post = m.post AND d.case_id = c.id OFFSET 0)
           RETURNING decision, post""",
        [list(posts)],
    )
    _announce(db, "inherited", covered.fetchall())


def worst_judged(db: Connection, case_id: int) -> float:
    """The highest hostility among the posts that a case's decision covers."""
    query = """SELECT coalesce(max(l.hostility), 0) FROM store.decisions d
               JOIN store.decided_posts k ON k.decision = d.id
               JOIN store.labels l USING (post) WHERE d.case_id = %s"""
    return float(db.execute(query, [case_id]).fetchall()[0][0])
