"""Moving posts between claims at a moderator's word. All of it needs the claims' lock."""

from collections.abc import Collection

from rumorwatch.errors import NotFoundError
from rumorwatch.store import findings, members
from rumorwatch.store.database import Connection

_OTHER_SIDE = """CASE WHEN NOT %(flip)s OR side = 'questions' THEN side
                      WHEN side = 'asserts' THEN 'disputes' ELSE 'asserts' END"""


def home_of(db: Connection, claim: int) -> int:
    """The claim itself, or the one that it was merged into."""
    query = "SELECT coalesce(merged_into, id) FROM store.claims WHERE id = %s"
    if not (found := db.execute(query, [claim]).fetchone()):
        raise NotFoundError(f"There is no claim {claim}.")
    return int(found[0])


def posts_of(db: Connection, claim: int) -> list[int]:
    return [n for (n,) in db.execute("SELECT post FROM store.members WHERE claim = %s", [claim])]


def merge(db: Connection, gone: int, kept: int, flip: bool) -> None:
    """With `flip`, one claim is the other's denial, so its sides and verdicts are reversed."""
    posts, values = posts_of(db, gone), {"gone": gone, "kept": kept, "flip": flip}
    with members.recounted(db, posts, posts):
        query = f"""UPDATE store.members SET claim = %(kept)s, side = {_OTHER_SIDE}
                    WHERE claim = %(gone)s"""
        db.execute(query, values)
    db.execute(
        f"""UPDATE store.claims SET merged_into = %(kept)s, side = {_OTHER_SIDE}
            WHERE id = %(gone)s OR merged_into = %(gone)s""",
        values,
    )
    db.execute(
        """UPDATE store.findings
           SET verdict = CASE verdict WHEN 'supports' THEN 'refutes' ELSE 'supports' END
           WHERE claim = %(gone)s AND %(flip)s AND verdict <> 'not_enough_info' """,
        values,
    )
    findings.pass_on(db, [gone])
    members.set_times(db, [gone, kept])


def move_out(
    db: Connection, post: int, old: int, new: int, side: str, marks: Collection[int]
) -> None:
    """Its later copies follow it."""
    with members.recounted(db, [post], [post]):
        query = """UPDATE store.members SET claim = %s, side = %s, pinned = true, follows = false
                   WHERE post = %s"""
        db.execute(query, [new, side, post])
    db.execute(
        """DELETE FROM store.marks WHERE mark = ANY(%s::bigint[])
               AND (SELECT coalesce(merged_into, id) FROM store.claims WHERE id = claim) = %s""",
        [list(marks), old],
    )
    members.set_times(db, [old, new])


def set_side(db: Connection, post: int, side: str) -> None:
    """A claim's own side stays: later posts are read against its words, whatever was meant."""
    with members.recounted(db, [post], [post]):
        members.set_side(db, post, side)


def set_typed_wording(db: Connection, claim: int, text: str) -> None:
    db.execute("UPDATE store.claims SET text = %s, side = 'asserts' WHERE id = %s", [text, claim])


def count_typed(db: Connection) -> int:
    return int(db.execute("SELECT count(*) FROM store.claims WHERE typed").fetchall()[0][0])


def nearest(
    db: Connection, vector: object, encoder: str, most: int
) -> list[tuple[int, str, float]]:
    """Claims by likeness, with their words and cosines. One that is merged answers as its home."""
    db.execute("SET LOCAL hnsw.ef_search = 200")
    return db.execute(
        """SELECT coalesce(c.merged_into, c.id), c.text, -distance FROM (
               SELECT claim, vector <#> %b AS distance FROM store.claim_vectors
               WHERE encoder = %s ORDER BY distance LIMIT %s) n
           JOIN store.claims c ON c.id = n.claim WHERE c.text IS NOT NULL ORDER BY distance""",
        [vector, encoder, most],
    ).fetchall()
