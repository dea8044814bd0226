"""What each piece of evidence says of a claim, and the verdict that follows from them all."""

import json
from collections.abc import Collection, Mapping

from rumorwatch.library.findings import Finding
from rumorwatch.store import claims as claim_rows
from rumorwatch.store.database import Connection

_FIELDS = ", ".join(Finding._fields)


def load(db: Connection, claims: Collection[int]) -> dict[tuple[int, int], Finding]:
    """By claim and evidence."""
    rows = db.execute(
        f"SELECT claim, evidence, {_FIELDS} FROM store.findings WHERE claim = ANY(%b::bigint[])",
        [list(claims)],
    )
    return {row[:2]: Finding(*row[2:]) for row in rows.fetchall()}


def replace(
    db: Connection, claims: Collection[int], found: Mapping[tuple[int, int], Finding]
) -> None:
    """Needs the claims' lock. Evidence that was deleted meanwhile is left out."""
    rows = [
        {"claim": claim, "evidence": evidence, "pinned": False, **finding._asdict()}
        for (claim, evidence), finding in found.items()
        if claim in claims
    ]
    query = "DELETE FROM store.findings WHERE claim = ANY(%b::bigint[]) AND NOT pinned"
    db.execute(query, [list(claims)])
    db.execute(
        """INSERT INTO store.findings
           SELECT f.* FROM json_populate_recordset(NULL::store.findings, %s) f
           JOIN store.evidence e ON e.id = f.evidence ON CONFLICT DO NOTHING""",
        [json.dumps(rows)],
    )
    _conclude(db, claims)


def withdraw(db: Connection, evidence: Collection[int]) -> list[int]:
    """No verdict outlives its evidence. Returns the claims that had any of it."""
    claim_rows.lock(db)
    query = "DELETE FROM store.findings WHERE evidence = ANY(%b::bigint[]) RETURNING claim"
    claims = sorted({claim for (claim,) in db.execute(query, [list(evidence)]).fetchall()})
    _conclude(db, claims)
    return claims


def attach(db: Connection, claim: int, evidence: int, verdict: str) -> None:
    """A moderator's word that this evidence is about this claim. Needs the claims' lock."""
    db.execute(
        """INSERT INTO store.findings (claim, evidence, score, verdict, pinned)
           VALUES (%s, %s, 0, %s, true) ON CONFLICT (claim, evidence)
           DO UPDATE SET verdict = excluded.verdict, reason = NULL, pinned = true""",
        [claim, evidence, verdict],
    )
    _conclude(db, [claim])


def _conclude(db: Connection, claims: Collection[int]) -> None:
    query = "UPDATE store.claims SET verdict = store.verdict_of(id) WHERE id = ANY(%b::bigint[])"
    db.execute(query, [list(claims)])
