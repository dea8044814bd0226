"""The database of this home, for the commands that manage what is in it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rumorwatch.pipeline.alerting import Alerter
    from rumorwatch.settings import Settings
    from rumorwatch.store.database import Connection, Database

_T = TypeVar("_T")


@contextmanager
def open_store() -> Iterator[tuple["Settings", "Database"]]:
    from rumorwatch.settings import load_settings
    from rumorwatch.stack.state import postgres_url, with_local_servers
    from rumorwatch.store.database import Database

    settings = with_local_servers(load_settings())
    with postgres_url(settings) as url, closing(Database(url)) as database:
        yield settings, database


def open_alerter(settings: "Settings") -> "Alerter":
    from rumorwatch.alerts.rulebook import Rulebook
    from rumorwatch.pipeline.alerting import Alerter

    return Alerter(Rulebook(settings))


def change(database: "Database", step: Callable[["Connection"], _T]) -> _T:
    """Tried again if it meets a batch in a deadlock."""
    from rumorwatch.pipeline.retries import patiently

    def attempt() -> _T:
        with database.transaction() as db:
            return step(db)

    database.check()
    return patiently(attempt, threading.Event())
