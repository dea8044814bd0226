"""The watch list, and how far back each target has been looked for."""

from typing import Any

from rumorwatch.errors import UserError
from rumorwatch.posts import Key
from rumorwatch.store.database import Connection
from rumorwatch.store.target_stances import EVERY_POST
from rumorwatch.targets import MAX_TARGETS
from rumorwatch_models.targets.names import target_key

# Batches hold it shared, and a change to the list holds it alone. So each post is either stored
# before a target is added, and found by its scan, or stored by a batch that knows the target.
_LOCK = "hashtext('rumorwatch targets')"


def watched(db: Connection) -> dict[str, int]:
    """Ids by name. The list stays as it is until the transaction ends."""
    db.execute(f"SELECT pg_advisory_xact_lock_shared({_LOCK})")
    return listed(db)


def listed(db: Connection) -> dict[str, int]:
    return dict(db.execute("SELECT name, id FROM store.targets ORDER BY id").fetchall())


def last_post(db: Connection) -> int:
    ((number,),) = db.execute("SELECT coalesce(max(number), 0) FROM store.posts").fetchall()
    return int(number)


def add(db: Connection, name: str, recent: int) -> bool:
    """Also asks for the newest `recent` posts to be labelled. False if it was watched already."""
    db.execute(f"SELECT pg_advisory_xact_lock({_LOCK})")
    ((is_new, count),) = db.execute(
        """INSERT INTO store.targets AS t (name, key, wanted_from, scanned_from)
           SELECT %(name)s, %(key)s, coalesce(min(number), %(next)s), %(next)s
           FROM (SELECT number FROM store.posts ORDER BY number DESC LIMIT %(recent)s) newest
           ON CONFLICT (key) DO UPDATE SET wanted_from = least(t.wanted_from, excluded.wanted_from)
           RETURNING xmax = 0, (SELECT count(*) FROM store.targets)""",
        {"name": name, "key": target_key(name), "recent": recent, "next": last_post(db) + 1},
    ).fetchall()
    if is_new and count >= MAX_TARGETS:
        raise UserError(f"The watch list is at its limit of {MAX_TARGETS:,} targets.")
    return bool(is_new)


def remove(db: Connection, name: str) -> bool:
    # The bulk of the work comes before the lock, which holds up every batch.
    db.execute(
        """DELETE FROM store.target_stances
           WHERE target = (SELECT id FROM store.targets WHERE key = %s) AND stance IS NOT NULL""",
        [target_key(name)],
    )
    db.execute(f"SELECT pg_advisory_xact_lock({_LOCK})")
    return bool(db.execute("DELETE FROM store.targets WHERE key = %s", [target_key(name)]).rowcount)


def take_unscanned(db: Connection, most: int) -> tuple[int, str, list[Key]] | None:
    """A target, and the next older posts that it has not been looked for in.

    They count as scanned when the transaction commits, and cannot be edited until then.
    """
    found = db.execute(
        """SELECT id, name, wanted_from, scanned_from FROM store.targets
           WHERE wanted_from < scanned_from LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED"""
    ).fetchone()
    if found is None:
        return None
    target, name, wanted_from, scanned_from = found
    posts = db.execute(
        """SELECT number, platform, id FROM store.posts WHERE number >= %s AND number < %s
           ORDER BY number DESC LIMIT %s FOR SHARE""",
        [wanted_from, scanned_from, most],
    ).fetchall()
    reached = posts[-1][0] if len(posts) == most else wanted_from
    db.execute("UPDATE store.targets SET scanned_from = %s WHERE id = %s", [reached, target])
    return target, name, [post[1:] for post in posts]


def outdate(db: Connection) -> None:
    """Has every stored stance answered again, unless the active version gave it."""
    db.execute("UPDATE store.targets SET stale_below = %s", [EVERY_POST])


def take_stale(db: Connection) -> tuple[int, str, int] | None:
    """A target, and the post number below which its stances are stale. It stays locked."""
    return db.execute(
        """SELECT id, name, stale_below FROM store.targets
           WHERE stale_below > 0 LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED"""
    ).fetchone()


def set_stale(db: Connection, target: int, below: int) -> None:
    db.execute("UPDATE store.targets SET stale_below = %s WHERE id = %s", [below, target])


def summaries(db: Connection) -> list[tuple[Any, ...]]:
    """Each target with its counts of posts in favor, against, and waiting to be read."""
    return db.execute(
        "SELECT target, favor, against, waiting FROM targets ORDER BY added_at"
    ).fetchall()
