"""Adapted model versions, and which one is active."""

from typing import NamedTuple

from psycopg.types.json import Jsonb

from rumorwatch.errors import NotFoundError
from rumorwatch.store.database import Connection
from rumorwatch.store.target_stances import EVERY_POST
from rumorwatch_models.adaptation.version import Adaptation

# What people call the model folder's own version.
BASE = "base"
_KEPT = 5

# By subject and source: the time of the newest label that a version has learned from.
Learned = dict[str, dict[str, float]]


class Active(NamedTuple):
    version: str
    pinned: bool


def active(db: Connection, base: str) -> Active:
    query = "SELECT version, pinned FROM store.active_versions WHERE base = %s"
    return Active(*(db.execute(query, [base]).fetchone() or (base, False)))


def lock(db: Connection, base: str) -> Active:
    query = """INSERT INTO store.active_versions VALUES (%(base)s, %(base)s) ON CONFLICT (base)
               DO UPDATE SET base = excluded.base RETURNING version, pinned"""
    return Active(*db.execute(query, {"base": base}).fetchall()[0])


def find(db: Connection, base: str, name: str) -> str:
    """The version that a person means, if it can still be used."""
    if name in (BASE, base):
        return base
    query = "SELECT base, weights IS NULL FROM store.versions WHERE version = %s"
    if not (found := db.execute(query, [name]).fetchone()):
        raise NotFoundError(f"There is no version {name!r}. See `rumorwatch models list`.")
    if found != (base, False):
        why = "has been pruned" if found[0] == base else "adapts another base model"
        raise NotFoundError(f"Version {name} {why}. See `rumorwatch models list`.")
    return name


def load(db: Connection, version: str) -> Adaptation | None:
    query = "SELECT weights FROM store.versions WHERE version = %s AND weights IS NOT NULL"
    row = db.execute(query, [version], binary=True).fetchone()
    return Adaptation.unpack(row[0]) if row else None


def learned(db: Connection, version: str) -> Learned:
    row = db.execute("SELECT learned FROM store.versions WHERE version = %s", [version]).fetchone()
    return row[0] if row else {}


def before(db: Connection, version: str) -> str | None:
    """The nearest of its forebears that is not pruned. A base model has one only while it
    stands as a round promoted it.
    """
    query = """WITH RECURSIVE line AS (
                   SELECT parent FROM store.versions WHERE version = %(version)s
                   UNION SELECT r.active FROM store.rounds r JOIN store.active_versions
                         ON (base, switched_at) = (promoted, ended_at) AND base = %(version)s
                   UNION SELECT v.parent FROM line JOIN store.versions v
                         ON v.version = line.parent AND v.weights IS NULL)
               SELECT parent FROM line WHERE NOT EXISTS (
                   SELECT FROM store.versions WHERE version = line.parent AND weights IS NULL)"""
    return next((parent for (parent,) in db.execute(query, {"version": version})), None)


def add(db: Connection, adaptation: Adaptation, parent: str, sources: Learned) -> None:
    """Also prunes all but the newest few. One that comes again keeps its first parent."""
    version, base, digests = adaptation.version, adaptation.base, Jsonb(adaptation.digests)
    db.execute(
        """INSERT INTO store.versions VALUES (%s, %s, %s, %b, %s, %s) ON CONFLICT (version)
           DO UPDATE SET weights = excluded.weights, learned = excluded.learned,
                         created_at = excluded.created_at""",
        [version, base, parent, adaptation.packed, digests, Jsonb(sources)],
    )
    db.execute(
        """UPDATE store.versions SET weights = NULL WHERE version IN (
               SELECT version FROM store.versions WHERE weights IS NOT NULL AND base = %s
               ORDER BY created_at DESC OFFSET %s) AND version <> %s""",
        [base, _KEPT, parent],
    )


def switch(db: Connection, base: str, was: str, now: Active) -> None:
    """The targets on which the two differ are answered again, or a rule would see a surge."""
    db.execute(
        """UPDATE store.active_versions SET version = %(version)s, pinned = %(pinned)s,
               switched_at = CASE WHEN version = %(version)s THEN switched_at ELSE now() END
           WHERE base = %(base)s""",
        now._asdict() | {"base": base},
    )
    digest = "(SELECT digests ->> ('target ' || key) FROM store.versions WHERE version = %s)"
    db.execute(
        f"UPDATE store.targets SET stale_below = %s WHERE {digest} IS DISTINCT FROM {digest}",
        [EVERY_POST, was, now.version],
    )
