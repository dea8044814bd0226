"""Watched targets, with the sides taken on them over time."""

from datetime import datetime

from pydantic import BaseModel, Field

from rumorwatch.errors import NotFoundError
from rumorwatch.store.database import Connection, records
from rumorwatch.store.pages import Page, posts, window
from rumorwatch.store.pages.series import Count, Series, bulk_of, series

_SIZE, _POSTS = 12, 25
_NAMES = ("favor", "against", "unread")


class Target(BaseModel):
    id: int
    name: str
    favor: int = Field(description="In the 30 days up to its newest post, and undated.")
    against: int
    unread: int
    stances: Series | None = None


def _load(db: Connection, rest: str, values: list[object]) -> list[Target]:
    recent = """FROM store.target_counts WHERE target = t.id AND (at = 'epoch' OR at > (
                    SELECT max(at) - interval '30 days'
                    FROM store.target_counts WHERE target = t.id))"""
    query = f"""SELECT id, name, n.* FROM (SELECT * FROM store.targets {rest}) t, LATERAL (
                    SELECT coalesce(sum(unread), 0) AS unread, coalesce(sum(favor), 0) AS favor,
                           coalesce(sum(against), 0) AS against {recent}) n ORDER BY id"""
    targets = records(db, Target, query, values)
    for target in targets:
        rows: list[tuple[datetime, int, int, int]] = db.execute(
            f"""SELECT at, sum(favor), sum(against), sum(unread) FROM store.targets t, LATERAL (
                    SELECT CASE WHEN count(*) OVER () > 300 THEN date_trunc('hour', at)
                                ELSE at END AS at, favor, against, unread
                    {recent} AND at > 'epoch' AND favor + against + unread > 0) n
                WHERE t.id = %s GROUP BY at""",
            [target.id],
        ).fetchall()
        counts: list[Count] = [
            (at, *each) for at, *n in rows for each in zip(_NAMES, n, strict=True)
        ]
        if counts:
            span = bulk_of(counts)[0], max(at for at, *_ in rows)
            target.stances = series(counts, _NAMES[: 3 if target.unread else 2], span, finest=10)
    return targets


def listed(db: Connection, page: int) -> Page[Target]:
    return Page[Target].of(_load(db, f"ORDER BY id {window(page, _SIZE)}", []), page, _SIZE)


def target(db: Connection, target_id: int) -> Target:
    if not (found := _load(db, "WHERE id = %s", [target_id])):
        raise NotFoundError(f"There is no target {target_id}. It may have been removed.")
    return found[0]


def sided(db: Connection, target_id: int, stance: str, page: int) -> Page[posts.Post]:
    """The newest first."""
    query = """SELECT post FROM store.target_stances
               WHERE (target, stance) = (%(target)s, %(stance)s) ORDER BY post DESC"""
    return posts.paged(db, query, {"target": target_id, "stance": stance}, page, _POSTS)
