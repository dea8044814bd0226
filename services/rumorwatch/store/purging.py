"""Removing erased posts whole, with the cases only about them. It needs the claims' lock."""

from collections.abc import Collection

from rumorwatch.posts import Key
from rumorwatch.store.database import Connection


def _drop_cases(db: Connection, where: str, values: list[object]) -> None:
    query = f"SELECT id FROM store.cases c WHERE {where}"
    if not (ids := [case for (case,) in db.execute(query, values)]):
        return
    query = "SELECT id FROM store.cases WHERE status = 'merged' AND merged_into = ANY(%s::bigint[])"
    ids += [case for (case,) in db.execute(query, [ids])]
    for rows in (
        "decided_posts WHERE decision IN (SELECT id FROM store.decisions WHERE case_id = ANY({}))",
        "decisions WHERE case_id = ANY({})",
        "alerts WHERE case_id = ANY({})",
        "case_sources WHERE case_id = ANY({})",
        "outbox WHERE (message ->> 'case_id')::bigint = ANY({}) AND message ? 'alert_id'",
        "cases WHERE id = ANY({})",
    ):
        db.execute(f"DELETE FROM store.{rows.format('%s::bigint[]')}", [ids])
    db.execute("NOTIFY cases")


def posts(db: Connection, numbers: list[int], claims: Collection[int]) -> list[Key]:
    """`claims` are those that they have left. Returns the conversations that lost their roots."""
    for table in ("decided_posts", "reports"):
        db.execute(f"DELETE FROM store.{table} WHERE post = ANY(%s::bigint[])", [numbers])
    talks = db.execute(
        """WITH gone AS (DELETE FROM store.posts WHERE number = ANY(%s::bigint[]) RETURNING *)
           UPDATE store.conversations c
           SET posts = posts - cardinality(ids),
               root_id = CASE WHEN root_id <> ALL(ids) THEN root_id END
           FROM (SELECT platform, conversation_id, array_agg(id::text) AS ids
                 FROM gone GROUP BY 1, 2) k
           WHERE (c.id, c.platform) = (k.conversation_id, k.platform)
           RETURNING c.number, c.platform, c.id, c.posts, c.root_id""",
        [numbers],
    ).fetchall()
    empty = [number for number, _, _, left, _ in talks if not left]
    db.execute("DELETE FROM store.conversations WHERE number = ANY(%s::bigint[])", [empty])
    query = "SELECT id FROM store.claims WHERE id = ANY(%s::bigint[]) AND posts = 0 AND NOT typed"
    emptied = [claim for (claim,) in db.execute(query, [list(claims)])]
    for subject, refs in (("post", numbers), ("conversation", empty), ("claim", emptied)):
        where = "ref = ANY(%s::bigint[]) AND subject = %s"
        _drop_cases(db, where, [refs, subject])
        db.execute(f"DELETE FROM store.shadow_alerts WHERE {where}", [refs, subject])
    return [(platform, name) for _, platform, name, left, root in talks if left and not root]


def surges(db: Connection) -> None:
    """Those that no post is left in."""
    where = """subject = 'target' AND EXISTS (SELECT FROM store.targets WHERE id = c.ref)
               AND NOT EXISTS (SELECT FROM store.target_counts WHERE target = c.ref
                   AND at BETWEEN began_at - interval '1h' AND last_at AND favor + against > 0)"""
    _drop_cases(db, where, [])
