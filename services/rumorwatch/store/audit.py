"""The audit log. Postgres refuses to change or delete an entry."""

from psycopg.types.json import Jsonb

from rumorwatch.store.database import Connection

# No account can have a name with a space in it.
SYSTEM, COMMAND_LINE = "the system", "command line"


def record(
    db: Connection, actor: str, action: str, case_id: int | None = None, /, **details: object
) -> None:
    """The details are ids and names, never a post's text or a note."""
    query = "INSERT INTO store.audit (actor, action, case_id, details) VALUES (%s, %s, %s, %s)"
    db.execute(query, [actor, action, case_id, Jsonb(details)])
