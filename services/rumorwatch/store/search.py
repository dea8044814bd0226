"""Searching the library for claims, by vectors and by words, and the claims for new evidence."""

from collections.abc import Mapping

from pgvector import HalfVector

from rumorwatch.store.database import Connection
from rumorwatch_models.arrays import Array
from rumorwatch_models.claims.matcher import PER_WORD
from rumorwatch_models.claims.retrieval import LAG, LIFE

# From each half of a search. Fewer than `match` takes, since only close ones are of use here.
_CANDIDATES = 8
# New evidence is tried on this many claims, down to this cosine.
_CLAIMS, _FLOOR = 100, 0.3


def has_evidence(db: Connection) -> bool:
    return bool(db.execute("SELECT FROM store.evidence ORDER BY id LIMIT 1").fetchall())


def for_claim(
    db: Connection, vector: Array, words: Mapping[str, int], encoder: str
) -> dict[int, float]:
    """Candidates with their cosines, as `claims.shelf` finds them in memory."""
    rows = db.execute(
        """SELECT id, -(vector <#> %(vector)b) FROM store.evidence
           WHERE encoder = %(encoder)s AND id = ANY(
               ARRAY(SELECT id FROM store.evidence ORDER BY vector <#> %(vector)b LIMIT %(most)s)
               || ARRAY(
                   SELECT w.evidence
                   FROM unnest(%(terms)b::text[], %(weights)b::int[]) AS q (term, weight), LATERAL (
                       SELECT evidence FROM store.evidence_words WHERE term = q.term
                       ORDER BY evidence DESC LIMIT %(each)s) w
                   GROUP BY 1 ORDER BY sum(weight) DESC, 1 LIMIT %(most)s))""",
        {
            "vector": HalfVector(vector),
            "encoder": encoder,
            "terms": list(words),
            "weights": list(words.values()),
            "most": _CANDIDATES,
            "each": PER_WORD,
        },
    )
    return dict(rows.fetchall())


def take_new_evidence(db: Connection, most: int | None) -> list[int]:
    """It stays new unless the transaction commits."""
    rows = db.execute(
        """DELETE FROM store.new_evidence WHERE evidence = ANY(ARRAY(
               SELECT evidence FROM store.new_evidence ORDER BY 1 LIMIT %s FOR UPDATE SKIP LOCKED))
           RETURNING evidence""",
        [most],
    )
    return [evidence for (evidence,) in rows.fetchall()]


def more_new_evidence_than(db: Connection, count: int) -> bool:
    query = "SELECT FROM store.new_evidence ORDER BY evidence OFFSET %s LIMIT 1"
    return bool(db.execute(query, [count]).fetchall())


def for_evidence(db: Connection, evidence: list[int]) -> list[tuple[int, str, int, float]]:
    """Rows of a claim, its text, a piece of evidence near it, and their cosine.

    The second search keeps the many reports of other days from crowding out those of its own.
    """
    nearest = """(SELECT claim, v.vector <#> e.vector AS distance FROM store.claim_vectors v
                  WHERE {} ORDER BY distance LIMIT %(most)s)"""
    timely = (
        "event_at - coalesce(e.published, e.imported_at) BETWEEN -%(lag)s::interval AND %(life)s"
    )
    return db.execute(
        f"""SELECT c.id, c.text, e.id, -distance
            FROM store.evidence e,
                 LATERAL ({nearest.format("true")} UNION {nearest.format(timely)}) n
            JOIN store.claims c ON c.id = n.claim
            WHERE e.id = ANY(%(evidence)b::bigint[]) AND distance <= %(distance)s""",
        {"most": _CLAIMS, "evidence": evidence, "distance": -_FLOOR, "lag": LAG, "life": LIFE},
    ).fetchall()
