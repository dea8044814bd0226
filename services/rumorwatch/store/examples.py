"""The labelled files that a team has added, and the features of their rows."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from pgvector import HalfVector

from rumorwatch.adaptation.label_files import Example
from rumorwatch.store.database import Connection
from rumorwatch_models.arrays import Array
from rumorwatch_models.text import READ_CHARACTERS


class Stored(NamedTuple):
    id: int
    file: str
    added_at: float
    example: Example
    # The vector and the evidence, once this base model has read it.
    features: tuple[Array, Array] | None


def replace_file(db: Connection, name: str, examples: Iterable[Example]) -> bool:
    """Says whether there was one of that name."""
    replaced = remove_file(db, name)
    query = "INSERT INTO store.label_files (name) VALUES (%s) RETURNING id"
    ((file,),) = db.execute(query, [name]).fetchall()
    with db.cursor().copy(
        f"COPY store.examples (file, {', '.join(Example._fields)}) FROM STDIN"
    ) as copy:
        for example in examples:
            copy.write_row([file, *example])
    return replaced


def remove_file(db: Connection, name: str) -> bool:
    return bool(db.execute("DELETE FROM store.label_files WHERE name = %s", [name]).rowcount)


def files(db: Connection) -> list[tuple[Any, ...]]:
    """Each file's rows on each task."""
    return db.execute(
        """SELECT name, split_part(subject, ' ', 1), count(*), added_at::date
           FROM store.label_files f JOIN store.examples e ON e.file = f.id
           GROUP BY f.id, 2 ORDER BY f.id, 2"""
    ).fetchall()


def targets(db: Connection) -> dict[str, str]:
    """A name for each subject that is a target."""
    query = "SELECT subject, min(target) FROM store.examples WHERE target IS NOT NULL GROUP BY 1"
    return dict(db.execute(query).fetchall())


def load(db: Connection, subject: str, base: str, most: int) -> list[Stored]:
    """A fixed sample, shared evenly among the files."""
    rows = db.execute(
        f"""SELECT e.id, f.name, extract(epoch FROM f.added_at)::float8, e.base = %s, vector,
                   evidence, {", ".join(f"{name}::text" for name in Example._fields)}
            FROM (SELECT id, row_number() OVER (PARTITION BY file ORDER BY md5(text), id) AS nth
                  FROM store.examples WHERE subject = %s ORDER BY nth, id LIMIT %s) k
            JOIN store.examples e USING (id) JOIN store.label_files f ON f.id = e.file
            ORDER BY nth, e.id""",
        [base, subject, most],
        binary=True,
        prepare=False,
    )
    return [
        Stored(
            number, file, at, Example(*rest), (v.to_numpy(), np.array(e, "f4")) if read else None
        )
        for number, file, at, read, v, e, *rest in rows
    ]


def save_features(db: Connection, base: str, rows: Sequence[tuple[int, Array, Array]]) -> None:
    db.cursor().executemany(
        "UPDATE store.examples SET base = %s, vector = %b, evidence = %s::real[] WHERE id = %s",
        [(base, HalfVector(vector), evidence.tolist(), row) for row, vector, evidence in rows],
    )


def erase(db: Connection, texts: Collection[str]) -> None:
    """The rows of labelled files that hold the texts of deleted posts."""
    cut = [text.strip()[:READ_CHARACTERS] for text in texts if text]
    for where in ("text = k", "root = k AND root <> ''") if cut else ():
        db.execute(f"DELETE FROM store.examples USING unnest(%b::text[]) AS k WHERE {where}", [cut])
