"""An analyst's query."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

import psycopg
from psycopg.types.string import TextLoader

from rumorwatch.errors import UserError
from rumorwatch.store.database import Connection

Row = tuple[str | None, ...]


@contextmanager
def read_only(connection: Connection, query: str) -> Iterator[tuple[list[str], Iterator[Row]]]:
    """The column names and streamed rows of one statement, each value as Postgres writes it."""
    cursor = connection.cursor()
    for known in connection.adapters.types:
        for oid in (known.oid, known.array_oid):
            cursor.adapters.register_loader(oid, TextLoader)
    try:
        with connection.transaction(force_rollback=True):
            connection.execute("SET TRANSACTION READ ONLY")
            statement = query.encode(errors="surrogateescape")
            # Preparing refuses a second statement, and names the columns even if no row comes.
            prepared = connection.pgconn.prepare(b"", statement)
            if prepared.status != psycopg.pq.ExecStatus.COMMAND_OK:
                raise psycopg.errors.error_from_result(prepared)
            shape = connection.pgconn.describe_prepared(b"")
            if not shape.nfields:
                raise UserError("`sql` runs read-only queries, such as SELECT.")
            names = [(shape.fname(index) or b"").decode() for index in range(shape.nfields)]
            rows = cursor.stream(statement)
            try:
                # The first row is fetched now, so that a failing query prints no header.
                yield names, chain([first] if (first := next(rows, None)) else [], rows)
            finally:
                rows.close()  # type: ignore[attr-defined]
    except psycopg.Error as error:
        raise UserError(f"The query failed: {error}") from None
