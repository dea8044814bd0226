"""The reports that moderators have filed with a platform."""

from rumorwatch.store.database import Connection


def address_of(db: Connection, post: int) -> tuple[str, str | None] | None:
    """Its platform and URI."""
    query = "SELECT platform::text, store.uri(p) FROM store.posts p WHERE number = %s"
    return db.execute(query, [post]).fetchone()


def begin(db: Connection, post: int, channel: str, moderator: str) -> bool:
    """False if it is filed or under way. An attempt that died is forgotten after two minutes."""
    query = """INSERT INTO store.reports AS r (post, channel, moderator) VALUES (%s, %s, %s)
               ON CONFLICT (post, channel) DO UPDATE
               SET moderator = excluded.moderator, filed_at = now()
               WHERE r.number IS NULL AND r.filed_at < now() - interval '2 minutes'"""
    return bool(db.execute(query, [post, channel, moderator]).rowcount)


def finish(db: Connection, post: int, channel: str, number: str | None) -> None:
    """With no number it failed, and may be tried again."""
    where = "WHERE (post, channel) = (%s, %s)"
    if number:
        db.execute(f"UPDATE store.reports SET number = %s {where}", [number, post, channel])
    else:
        db.execute(f"DELETE FROM store.reports {where}", [post, channel])
