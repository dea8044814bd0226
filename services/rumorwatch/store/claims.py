"""Claims: finding those that posts could join, making new ones, and their wording."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from pgvector import HalfVector

from rumorwatch.posts import Key
from rumorwatch.store.database import Connection, columns
from rumorwatch_models.arrays import Array
from rumorwatch_models.claims.grouping import (
    CLAIMS_A_MARK,
    EVENT_WINDOW,
    FLOOR,
    NEIGHBOURS,
    Claim,
    Sighting,
)
from rumorwatch_models.text import READ_CHARACTERS


def lock(db: Connection) -> None:
    """Held until commit, and taken last. All wait for it, so a paused worker soon loses it."""
    db.execute(
        """SET LOCAL idle_in_transaction_session_timeout = '20s';
           SELECT pg_advisory_xact_lock(hashtext('rumorwatch claims'))"""
    )


def newest(db: Connection) -> int:
    """Claims are made under the lock, so every claim up to this one is committed."""
    return int(db.execute("SELECT coalesce(max(id), 0) FROM store.claims").fetchall()[0][0])


def near(db: Connection, posts: Sequence[Sighting], encoder: str) -> list[int]:
    """And the claims that moderators typed, which no crowd of neighbours may hide."""
    if not posts:
        return []
    rows = db.execute(
        """SELECT DISTINCT n.claim
           FROM unnest(%b::halfvec[], %s::timestamptz[]) AS q (vector, at), LATERAL (
               SELECT claim, v.vector <#> q.vector AS distance FROM store.claim_vectors v
               WHERE encoder = %s
                 AND coalesce(greatest(q.at - event_at, event_at - q.at) <= %s, true)
               ORDER BY distance LIMIT %s) n
           WHERE distance <= %s
           UNION SELECT id FROM store.claims WHERE typed""",
        [
            *columns(((HalfVector(post.vector), post.at) for post in posts), 2),
            *(encoder, EVENT_WINDOW, NEIGHBOURS, -FLOOR),
        ],
    )
    return [claim for (claim,) in rows.fetchall()]


def marked(db: Connection, marks: Collection[int]) -> list[tuple[int, int]]:
    """Each mark with each of its newest claims, oldest first."""
    query = """SELECT k.mark, claim FROM unnest(%b::bigint[]) AS k (mark), LATERAL (
                   SELECT claim FROM store.marks WHERE mark = k.mark ORDER BY claim DESC LIMIT %s) m
               ORDER BY claim"""
    return db.execute(query, [list(marks), CLAIMS_A_MARK]).fetchall()


def load(
    db: Connection, ids: Collection[int], encoder: str, after: int | None = None
) -> dict[int, Claim]:
    """These claims, and all made `after` one, oldest first."""
    rows = db.execute(
        """SELECT c.text, c.side::text, v.vector, c.at, c.perishable, c.created_at, c.id,
                  coalesce((SELECT checkable FROM store.labels WHERE post = c.post), 1),
                  c.typed, c.merged_into
           FROM (SELECT unnest(%b::bigint[])
                 UNION SELECT id FROM store.claims WHERE id > %s::bigint) AS k (id)
           JOIN store.claims c USING (id)
           JOIN store.claim_vectors v ON v.claim = c.id AND v.encoder = %s
           ORDER BY c.id""",
        [list(ids), after, encoder],
        binary=True,
    ).fetchall()
    return {row[6]: Claim(row[0], row[1], row[2].to_numpy(), *row[3:]) for row in rows}


def create(db: Connection, claims: Sequence[Claim], encoder: str) -> None:
    """Gives each claim its id. Its wording is set apart."""
    if not claims:
        return
    made = db.execute(
        """INSERT INTO store.claims (at, perishable, typed)
           SELECT * FROM unnest(%s::timestamptz[], %s::boolean[], %s::boolean[]) RETURNING id""",
        columns(((claim.at, claim.perishable, claim.typed) for claim in claims), 3),
    ).fetchall()
    ids = sorted(number for (number,) in made)
    for claim, number in zip(claims, ids, strict=True):
        claim.id = number
    db.execute(
        """INSERT INTO store.claim_vectors (claim, encoder, event_at, vector)
           SELECT id, %s, CASE WHEN perishable THEN at END, k.vector
           FROM unnest(%b::bigint[], %b::halfvec[]) AS k (id, vector)
           JOIN store.claims USING (id)""",
        [encoder, ids, [HalfVector(claim.vector) for claim in claims]],
    )


def save_vectors(db: Connection, vectors: Iterable[tuple[int, Array]], encoder: str) -> None:
    db.execute(
        """UPDATE store.claim_vectors v SET encoder = %s, vector = k.vector
           FROM unnest(%b::bigint[], %b::halfvec[]) AS k (claim, vector) WHERE v.claim = k.claim""",
        [encoder, *columns(((claim, HalfVector(vector)) for claim, vector in vectors), 2)],
    )


def add_marks(db: Connection, marks: Iterable[tuple[int, int]]) -> None:
    """Each is a mark and its claim."""
    db.execute(
        """INSERT INTO store.marks (mark, claim)
           SELECT * FROM unnest(%b::bigint[], %b::bigint[]) ON CONFLICT DO NOTHING""",
        columns(marks, 2),
    )


def set_wordings(db: Connection, posts: Mapping[int, int | None]) -> None:
    """For each claim, the member that now words it. What was found for its old words goes."""
    if posts:
        db.execute(
            """WITH k AS (SELECT * FROM unnest(%b::bigint[], %s::bigint[]) AS k (claim, post)),
               stale AS (DELETE FROM store.findings f USING k
                         WHERE f.claim = k.claim AND NOT f.pinned),
               emptied AS (
                   DELETE FROM store.claim_vectors v USING k
                   WHERE v.claim = k.claim AND k.post IS NULL),
               unmarked AS (
                   DELETE FROM store.marks m USING k WHERE m.claim = k.claim AND k.post IS NULL)
               UPDATE store.claims c
               SET post = k.post, text = left(p.text, %s), side = m.side,
                   former_verdict = coalesce(c.verdict, c.former_verdict),
                   verdict = store.verdict_of(c.id, pinned_only => true)
               FROM k LEFT JOIN store.members m USING (post)
               LEFT JOIN store.posts p ON p.number = k.post
               WHERE c.id = k.claim""",
            [list(posts), list(posts.values()), READ_CHARACTERS],
        )


def successors(
    db: Connection, claims: Collection[int], edited: Collection[int]
) -> dict[int, tuple[int, Key] | None]:
    """For each claim that an edited post worded: the member that should now, if any is left."""
    rows = db.execute(
        """SELECT c.id, p.number, p.platform, p.id
           FROM store.claims c LEFT JOIN store.posts p ON p.number = (
               SELECT m.post FROM store.members m JOIN store.labels l USING (post)
               WHERE m.claim = c.id AND NOT m.follows
               ORDER BY l.checkable < 0.5, m.side <> 'asserts', m.post LIMIT 1)
           WHERE c.post = ANY(%(edited)b::bigint[])
             AND (c.id = ANY(%(claims)b::bigint[]) OR c.merged_into = ANY(%(claims)b::bigint[]))""",
        {"claims": list(claims), "edited": list(edited)},
    ).fetchall()
    return {row[0]: (row[1], row[2:]) if row[1] else None for row in rows}


def worded_by(db: Connection, claims: Collection[int]) -> dict[int, Key]:
    """The post that words each of these claims, and each that was merged into one."""
    query = """SELECT c.id, p.platform, p.id FROM store.claims c JOIN store.posts p ON number = post
               WHERE c.id = ANY(%(ids)b::bigint[]) OR merged_into = ANY(%(ids)b::bigint[])"""
    return {row[0]: row[1:] for row in db.execute(query, {"ids": list(claims)})}


def with_former_verdict(db: Connection, ids: Collection[int]) -> set[int]:
    query = """SELECT id FROM store.claims
               WHERE id = ANY(%b::bigint[]) AND former_verdict IS NOT NULL"""
    return {claim for (claim,) in db.execute(query, [list(ids)])}


def drop_former_verdicts(db: Connection, ids: Collection[int]) -> None:
    query = "UPDATE store.claims SET former_verdict = NULL WHERE id = ANY(%b::bigint[])"
    db.execute(query, [list(ids)])


def outdated(db: Connection, encoder: str) -> list[int]:
    query = "SELECT claim FROM store.claim_vectors WHERE encoder <> %s"
    return [claim for (claim,) in db.execute(query, [encoder]).fetchall()]


def texts(db: Connection, ids: Collection[int]) -> dict[int, str]:
    query = "SELECT id, text FROM store.claims WHERE id = ANY(%b::bigint[]) AND text IS NOT NULL"
    return dict(db.execute(query, [list(ids)]).fetchall())
