"""The library: storing fact-checks and passages, and finding those that an import replaces."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, fields

from pgvector import HalfVector

from rumorwatch.library.evidence import Evidence
from rumorwatch.store import checks, findings
from rumorwatch.store.database import Connection
from rumorwatch_models.arrays import Array

_NAMES = [field.name for field in fields(Evidence) if field.compare]
_FIELDS = ", ".join(_NAMES)


def _select(db: Connection, where: str, value: object) -> dict[int, Evidence]:
    query = f"SELECT id, imported_at, {_FIELDS} FROM store.evidence WHERE {where} ORDER BY id"
    rows = db.execute(query, [value]).fetchall()
    return {row[0]: Evidence(*row[2:], imported_at=row[1]) for row in rows}  # type: ignore[misc]


def load(db: Connection, ids: Collection[int]) -> dict[int, Evidence]:
    return _select(db, "id = ANY(%b::bigint[])", list(ids))


def with_handles(db: Connection, handles: Collection[int]) -> dict[int, Evidence]:
    where = """id = ANY(ARRAY(SELECT e.id FROM unnest(%b::bigint[]) AS handle
                              JOIN store.evidence e ON e.handles @> ARRAY[handle]))"""
    return _select(db, where, list(handles))


def held(db: Connection, digests: Collection[bytes], source: str) -> set[bytes]:
    """Those that are stored, or that another source has corrected."""
    query = """SELECT digest FROM store.evidence WHERE digest = ANY(%(digests)b::bytea[])
               UNION SELECT digest FROM store.overruled
                     WHERE digest = ANY(%(digests)b::bytea[]) AND by_source <> %(source)s"""
    rows = db.execute(query, {"digests": list(digests), "source": source})
    return {digest for (digest,) in rows.fetchall()}


def note_overruled(db: Connection, ids: Collection[int], by_source: str) -> None:
    db.execute(
        """INSERT INTO store.overruled SELECT digest, %s FROM store.evidence
           WHERE id = ANY(%b::bigint[]) AND source <> %s ON CONFLICT DO NOTHING""",
        [by_source, list(ids), by_source],
    )


def forget_rulings(db: Connection, source: str) -> None:
    db.execute("DELETE FROM store.overruled WHERE by_source = %s", [source])


def from_source(db: Connection, source: str) -> dict[int, tuple[bytes, bool]]:
    """The digest of each, and whether it is a passage."""
    query = "SELECT id, digest, is_passage FROM store.evidence WHERE source = %s"
    return {row[0]: row[1:] for row in db.execute(query, [source]).fetchall()}


def add(
    db: Connection,
    entries: Sequence[Evidence],
    vectors: Array,
    words: Sequence[Iterable[str]],
    encoder: str,
) -> None:
    rows = [asdict(entry) | {"handles": entry.handles} for entry in entries]
    digests = [entry.digest for entry in entries]
    made = db.execute(
        f"""WITH made AS (
                INSERT INTO store.evidence (encoder, digest, vector, handles, {_FIELDS})
                SELECT %s, (%b::bytea[])[ordinality], (%b::halfvec[])[ordinality],
                       handles, {_FIELDS}
                FROM json_populate_recordset(NULL::store.evidence, %s) WITH ORDINALITY
                ON CONFLICT DO NOTHING RETURNING digest, id
            ), announced AS (INSERT INTO store.new_evidence SELECT id FROM made)
            SELECT * FROM made""",
        [encoder, digests, list(map(HalfVector, vectors)), json.dumps(rows, default=str)],
    ).fetchall()
    terms = dict(zip(digests, words, strict=True))
    with db.cursor().copy("COPY store.evidence_words (term, evidence) FROM STDIN") as copy:
        for digest, number in made:
            for term in terms[digest]:
                copy.write_row((term, number))


def number_of(db: Connection, digest: bytes) -> int:
    return next(iter(_select(db, "digest = %s", digest)))


def delete(db: Connection, ids: Collection[int]) -> list[int]:
    """Returns the claims that had any of it. Takes their lock, so it ends its transaction."""
    if not ids:
        return []
    checks.add(db, claims := findings.withdraw(db, ids))
    db.execute("DELETE FROM store.evidence WHERE id = ANY(%b::bigint[])", [list(ids)])
    return claims


def outdated(db: Connection, encoder: str) -> list[int]:
    query = "SELECT id FROM store.evidence WHERE encoder <> %s"
    return [number for (number,) in db.execute(query, [encoder]).fetchall()]


def save_vectors(db: Connection, vectors: Mapping[int, Array], encoder: str) -> None:
    db.execute(
        """UPDATE store.evidence e SET encoder = %s, vector = k.vector
           FROM unnest(%b::bigint[], %b::halfvec[]) AS k (id, vector) WHERE e.id = k.id""",
        [encoder, list(vectors), list(map(HalfVector, vectors.values()))],
    )
