"""Applies the numbered files of migrations/ that a database has not had yet."""

from pathlib import Path
from typing import Any

import psycopg

from rumorwatch.errors import UserError

_FILES = {int(file.name[:4]): file for file in (Path(__file__).parent / "migrations").glob("*.sql")}


def migrate(connection: psycopg.Connection[Any]) -> None:
    """All or nothing, and safe when several processes start at once."""
    try:
        if (applied := _applied(connection)) == _FILES.keys():
            return
    except psycopg.errors.InsufficientPrivilege:
        return  # An analyst's role, which sees only the views.
    try:
        with connection.transaction():
            connection.execute("SELECT pg_advisory_xact_lock(hashtext('rumorwatch migrations'))")
            connection.execute("CREATE SCHEMA IF NOT EXISTS store")
            connection.execute(
                "CREATE TABLE IF NOT EXISTS store.migrations (number int PRIMARY KEY)"
            )
            for number in sorted(_FILES.keys() - _applied(connection)):
                connection.execute(_FILES[number].read_bytes())
                connection.execute("INSERT INTO store.migrations VALUES (%s)", [number])
    except (psycopg.ProgrammingError, psycopg.NotSupportedError) as error:
        if applied:
            raise UserError(
                f"Cannot upgrade the database: {error.diag.message_primary}. It is left as it was."
                " Its tables are not those of any release. Use a new home or database."
            ) from None
        raise UserError(
            f"Cannot set up the database: {error.diag.message_primary}. Rumorwatch needs one of "
            "its own, with pgvector 0.8 or later (as a superuser: CREATE EXTENSION vector)."
        ) from None


def _applied(connection: psycopg.Connection[Any]) -> set[int]:
    if connection.execute("SELECT to_regclass('store.migrations')").fetchone() == (None,):
        return set()
    numbers = {number for (number,) in connection.execute("SELECT number FROM store.migrations")}
    if numbers - _FILES.keys():
        raise UserError("This database was set up by a newer Rumorwatch. Upgrade to use it.")
    return numbers
