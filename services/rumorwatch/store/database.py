"""Connections, transactions, and what their failures mean."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import psycopg
from pgvector.psycopg import register_vector
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import class_row

from rumorwatch.errors import ContentionError, UnavailableError, UserError
from rumorwatch.store.migration import migrate

Connection = psycopg.Connection[tuple[Any, ...]]
_T = TypeVar("_T")

# Every query of the pipeline looks a batch up by key. Tables grow faster than their statistics,
# and a planner that believes them small would read them whole for each batch.
# The time limit frees the locks of a worker that was paused in mid-transaction.
_SESSION = """
    SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
    SET enable_material = off; SET jit = off; SET idle_in_transaction_session_timeout = '60s';
    SET hnsw.ef_search = 30; SET hnsw.iterative_scan = relaxed_order;
    SET hnsw.max_scan_tuples = 2000
"""


def connect(url: str) -> Connection:
    """A connection to a database whose schema is current."""
    _check_address(url)
    try:
        connection = psycopg.connect(
            url, autocommit=True, prepare_threshold=None, connect_timeout=10
        )
    except psycopg.OperationalError as error:
        raise _unavailable(error) from None
    try:
        migrate(connection)
    except BaseException:
        connection.close()
        raise
    return connection


def _check_address(url: str) -> None:
    """The library's own errors would quote the password, or the part it took for a host."""
    with suppress(psycopg.ProgrammingError):
        parts = conninfo_to_dict(url)
        misread = "@" in f"{parts.get('host')}{parts.get('dbname')}"
        if not misread and re.fullmatch(r"[\d,]*", str(parts.get("port", ""))):
            return
    raise UserError(
        "postgres.url is not of the form postgresql://user:password@host/name. "
        "In the password, write @ as %40, / as %2F and % as %25."
    )


def _unavailable(error: psycopg.Error) -> UnavailableError:
    return UnavailableError(f"Postgres is not available: {str(error).splitlines()[0]}.")


class Database:
    """One connection, opened again after a failure. `url` is asked each time it is opened."""

    def __init__(self, url: Callable[[], str]) -> None:
        self.url = url
        self._connection: Connection | None = None

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        try:
            if self._connection is None:
                self._connection = connect(self.url())
                self._connection.execute(_SESSION)
                self._connection.prepare_threshold = 2
                register_vector(self._connection)
            with self._connection.transaction():
                yield self._connection
        except (errors.DeadlockDetected, errors.SerializationFailure) as error:
            raise ContentionError from error
        except (
            psycopg.OperationalError,
            errors.IdleInTransactionSessionTimeout,
            errors.ReadOnlySqlTransaction,  # after a failover
        ) as error:
            self.close()
            raise _unavailable(error) from None

    def check(self) -> None:
        """Connects now, so that a wrong address or schema is found before any work is taken."""
        with self.transaction():
            pass

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None


def columns(rows: Iterable[Sequence[Any]], width: int) -> list[list[Any]]:
    """Rows turned into one list a column, for `unnest`."""
    return [list(column) for column in zip(*rows, strict=True)] or [[] for _ in range(width)]


def records(
    db: Connection, kind: type[_T], query: str, values: Sequence[Any] | Mapping[str, Any] = ()
) -> list[_T]:
    """The rows as objects whose fields are the columns. Each call is planned for its own values."""
    return db.cursor(row_factory=class_row(kind)).execute(query, values, prepare=False).fetchall()
