"""What has been deleted on its platform. It is kept by name, since a deletion may come first."""

from collections.abc import Collection

from rumorwatch.posts import Deletion, Key
from rumorwatch.store.database import Connection, columns

_NAMED = "unnest(%b::text[], %b::text[], %b::text[]) AS k (platform, kind, id)"
_BY = (
    "p.id = k.id AND kind = 'post'",
    "edit_ids @> ARRAY[k.id] AND kind = 'post'",
    "original_id = k.id AND is_repost AND kind = 'post'",
    "account = k.id AND kind = 'account'",
)


def add(db: Connection, deletions: Collection[Deletion]) -> None:
    if deletions:
        query = f"INSERT INTO store.tombstones SELECT * FROM {_NAMED} ON CONFLICT DO NOTHING"
        db.execute(query, columns(sorted(deletions), 3))


def among(db: Connection, names: Collection[Deletion]) -> set[Deletion]:
    query = f"""SELECT k.* FROM {_NAMED} WHERE (SELECT true FROM store.tombstones LIMIT 1)
                AND EXISTS (SELECT FROM store.tombstones t
                            WHERE (t.id, t.platform, t.kind) = (k.id, k.platform, k.kind)
                            OFFSET 0)"""
    return {Deletion(*row) for row in db.execute(query, columns(names, 3))}


def doomed(db: Connection, deletions: Collection[Deletion], most: int) -> list[Key]:
    """Some stored posts that these deletions have yet to erase, and all reposts of those."""
    searches = " UNION ALL ".join(
        f"SELECT p.platform, p.id FROM store.posts p WHERE {by} AND p.platform = k.platform "
        "AND NOT deleted"
        for by in _BY
    )
    query = f"""WITH found AS (SELECT p.* FROM {_NAMED}, LATERAL ({searches} OFFSET 0) p LIMIT %s)
                TABLE found UNION SELECT p.platform, p.id FROM found k JOIN store.posts p
                    ON (p.original_id, p.platform) = (k.id, k.platform)
                WHERE is_repost AND NOT deleted"""
    return db.execute(query, [*columns(deletions, 3), most]).fetchall()
