"""The leased queue of claims whose evidence may have changed. The most widespread go first."""

from collections.abc import Collection, Mapping

from rumorwatch.store.database import Connection, columns

# How long the work of a checker that died waits for another.
_LEASE_SECONDS = 60


def add(db: Connection, claims: Collection[int] | None) -> None:
    """None stands for every claim."""
    db.execute(
        f"""INSERT INTO store.checks (claim, posts)
            SELECT id, posts FROM store.claims
            WHERE {"text IS NOT NULL" if claims is None else "id = ANY(%b::bigint[])"} ORDER BY id
            ON CONFLICT (claim) DO UPDATE SET ticket = DEFAULT, leased_until = DEFAULT""",
        None if claims is None else [list(claims)],
    )


def lease(db: Connection, most: int, last_claim: int) -> dict[int, int]:
    """Each claim with its ticket. The `+ 0` keeps the planner on the index of the order."""
    rows = db.execute(
        """UPDATE store.checks SET leased_until = now() + make_interval(secs => %s)
           WHERE claim = ANY(ARRAY(
               SELECT claim FROM store.checks WHERE leased_until < now() AND claim + 0 <= %s
               ORDER BY posts DESC, claim LIMIT %s FOR UPDATE SKIP LOCKED))
           RETURNING claim, ticket""",
        [_LEASE_SECONDS, last_claim, most],
    )
    return dict(rows.fetchall())


def finish(db: Connection, tickets: Mapping[int, int]) -> list[int]:
    """Returns the claims that were not queued again meanwhile. Only their answers hold."""
    rows = db.execute(
        """DELETE FROM store.checks c USING unnest(%b::bigint[], %b::bigint[]) AS k (claim, ticket)
           WHERE (c.claim, c.ticket) = (k.claim, k.ticket) RETURNING c.claim""",
        columns(tickets.items(), 2),
    )
    return [claim for (claim,) in rows.fetchall()]


def waiting(db: Connection, last_claim: int) -> int:
    """The claims up to a number that wait, and the evidence that may queue more."""
    query = """SELECT (SELECT count(*) FROM store.checks WHERE claim <= %s)
                    + (SELECT count(*) FROM store.new_evidence)"""
    return int(db.execute(query, [last_claim]).fetchall()[0][0])
