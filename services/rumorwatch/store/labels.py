"""The labels of posts."""

from collections.abc import Mapping
from dataclasses import fields

from rumorwatch.pipeline.labelling import Labels
from rumorwatch.posts import Key
from rumorwatch.store.database import Connection, columns
from rumorwatch.store.posts import BY_KEY

_FIELDS = [field.name for field in fields(Labels)]
_NAMES = ", ".join(_FIELDS)
# The hostility at which a post counts against its conversation.
INSULT = 0.8


def replace(db: Connection, labels: Mapping[Key, Labels], version: str) -> dict[Key, Labels]:
    """Writes labels, and returns the ones that the same posts had before."""
    found = db.execute(
        f"""SELECT p.platform, p.id, p.number, {_NAMES}
            FROM {BY_KEY} LEFT JOIN store.labels l ON l.post = p.number""",
        columns(labels, 2),
    ).fetchall()
    old = [row for row in found if row[3] is not None]
    db.execute("DELETE FROM store.labels WHERE post = ANY(%s::bigint[])", [[row[2] for row in old]])
    with db.cursor().copy(f"COPY store.labels (post, model_version, {_NAMES}) FROM STDIN") as copy:
        for row in found:
            new = labels[row[:2]]
            copy.write_row([row[2], version, *(getattr(new, name) for name in _FIELDS)])
    if hostile := [row[2] for row in found if (labels[row[:2]].hostility or 0) >= INSULT]:
        db.execute(
            """INSERT INTO store.insults
               SELECT p.number, c.number, nullif(p.author, ''), l.hostility
               FROM store.posts p JOIN store.labels l ON l.post = p.number
               JOIN store.conversations c ON (c.id, c.platform) = (p.conversation_id, p.platform)
               WHERE p.number = ANY(%b::bigint[])""",
            [hostile],
        )
    return {row[:2]: Labels(*row[3:]) for row in old}


def by_version(db: Connection) -> dict[str, int]:
    return dict(
        db.execute("SELECT model_version, count(*) FROM store.labels GROUP BY 1").fetchall()
    )


def others(db: Connection, version: str, after: int, most: int) -> dict[Key, int]:
    """The next posts that another version labelled, by their numbers."""
    query = """SELECT platform, id, number FROM (
                   SELECT post AS number FROM store.labels WHERE post > %s AND model_version <> %s
                   ORDER BY post LIMIT %s) k JOIN store.posts USING (number)"""
    return {row[:2]: row[2] for row in db.execute(query, [after, version, most])}


def place_of(db: Connection, post: int) -> tuple[bool, str | None]:
    """Whether it is a root, and its stance."""
    query = "SELECT is_root, stance FROM store.labels WHERE post = %s"
    return db.execute(query, [post]).fetchall()[0]
