"""Which imports brought each post, how far each live source is read, and removing posts whole."""

from collections.abc import Collection
from pathlib import PurePath

from rumorwatch.errors import NotFoundError
from rumorwatch.posts import Key
from rumorwatch.store.database import Connection, columns
from rumorwatch.store.posts import BY_KEY


def name_for(db: Connection, source: str) -> str:
    """A file's own name, or its whole path if another import has that."""
    short = PurePath(source).name or source
    query = "SELECT source FROM store.imports WHERE name = %s"
    if not db.execute(query, [source[-600:]]).fetchone():
        db.execute(
            "INSERT INTO store.imports (name, source) VALUES (%s, %s) ON CONFLICT DO NOTHING",
            [short, source],
        )
    return short if db.execute(query, [short]).fetchone() == (source,) else source[-600:]


def ensure(db: Connection, names: Collection[str]) -> None:
    db.execute(
        """INSERT INTO store.imports (name) SELECT * FROM unnest(%b::text[]) AS k (name)
           WHERE NOT EXISTS (SELECT FROM store.imports WHERE name = k.name)
           ON CONFLICT DO NOTHING""",
        [sorted(names)],
    )


def note(db: Connection, name: str, posts: Collection[Key]) -> None:
    db.execute(
        f"""INSERT INTO store.imported SELECT p.number, i.id FROM {BY_KEY}
            JOIN (SELECT id FROM store.imports WHERE name = %s OFFSET 0) i ON true
            ON CONFLICT DO NOTHING""",
        [*columns(sorted(posts), 2), name],
    )


def names(db: Connection) -> list[str]:
    """The newest first."""
    return [name for (name,) in db.execute("SELECT name FROM store.imports ORDER BY id DESC")]


def listed(db: Connection) -> list[tuple[str, int, str]]:
    query = "SELECT name, posts, to_char(began_at, 'YYYY-MM-DD HH24:MI') FROM imports"
    return db.execute(f"{query} ORDER BY began_at").fetchall()


def find(db: Connection, name: str) -> int:
    if not (row := db.execute("SELECT id FROM store.imports WHERE name = %s", [name]).fetchone()):
        raise NotFoundError(f"There is no import {name!r}. See `rumorwatch imports list`.")
    return int(row[0])


def size(db: Connection, number: int) -> int:
    query = "SELECT count(*) FROM store.imported WHERE import = %s"
    return int(db.execute(query, [number]).fetchall()[0][0])


def release(db: Connection, number: int, below: int, most: int) -> dict[int, Key | None]:
    """Takes its newest posts out of an import. Those that no other import holds come with keys."""
    rows = db.execute(
        """WITH gone AS (
               DELETE FROM store.imported WHERE import = %(id)s AND post = ANY(ARRAY(
                   SELECT post FROM store.imported WHERE import = %(id)s AND post < %(below)s
                   ORDER BY post DESC LIMIT %(most)s)) RETURNING post)
           SELECT post, platform, id, EXISTS (
               SELECT FROM store.imported WHERE post = number AND import <> %(id)s)
           FROM gone JOIN store.posts ON number = post""",
        {"id": number, "below": below, "most": most},
    )
    return {row[0]: None if row[3] else row[1:3] for row in rows}


def remove(db: Connection, number: int, name: str) -> None:
    """Once it has released its posts. One that is still being fed stays."""
    db.execute("DELETE FROM store.dead_letters WHERE import_name = %s", [name])
    db.execute(
        """DELETE FROM store.imports i
           WHERE id = %s AND NOT EXISTS (SELECT FROM store.imported WHERE import = i.id)""",
        [number],
    )


def position(db: Connection, source: str) -> str | None:
    row = db.execute("SELECT position FROM store.positions WHERE source = %s", [source]).fetchone()
    return row[0] if row else None


def save_position(db: Connection, source: str, reached: str) -> None:
    query = """INSERT INTO store.positions VALUES (%s, %s)
               ON CONFLICT (source) DO UPDATE SET position = excluded.position"""
    db.execute(query, [source, reached])
