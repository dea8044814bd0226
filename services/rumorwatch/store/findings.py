"""What each piece of evidence says of a claim, and the verdict that follows from them all."""

import json
from collections.abc import Collection, Mapping

from rumorwatch.library.findings import Finding
from rumorwatch.store import cases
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


def pass_on(db: Connection, claims: Collection[int]) -> set[int]:
    """The verdicts on merged claims go to the claims they are now part of, which are returned."""
    rows = db.execute(
        """WITH moved AS (
               DELETE FROM store.findings f USING store.claims c
               WHERE c.id = ANY(%b::bigint[]) AND f.claim = c.id AND merged_into IS NOT NULL
               RETURNING merged_into, f.*)
           INSERT INTO store.findings AS f (claim, evidence, score, verdict, pinned)
           SELECT DISTINCT ON (1, 2) merged_into, evidence, score, verdict, true
           FROM moved WHERE verdict IS NOT NULL
           ON CONFLICT (claim, evidence) DO UPDATE
           SET verdict = coalesce(f.verdict, excluded.verdict), reason = NULL, pinned = true
           RETURNING claim""",
        [list(claims)],
    )
    homes = {claim for (claim,) in rows.fetchall()}
    _conclude(db, homes)
    return homes


def _conclude(db: Connection, claims: Collection[int]) -> None:
    """A moderator who was shown another verdict must look again before deciding."""
    if not claims:
        return
    changed = db.execute(
        """UPDATE store.claims SET verdict = store.verdict_of(id)
           WHERE id = ANY(%b::bigint[]) AND verdict IS DISTINCT FROM store.verdict_of(id)
           RETURNING id""",
        [list(claims)],
    ).fetchall()
    cases.outdate(db, [case.id for case in cases.find(db, "claim", [n for (n,) in changed])])
