"""The database of this home, for the commands that manage what is in it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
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


def delivering(settings: "Settings", url: Callable[[], str]) -> AbstractContextManager[None]:
    from rumorwatch.console.address import console_url
    from rumorwatch.delivery.courier import Courier

    return Courier(url, lambda: console_url(settings)).in_background()


def adapting(settings: "Settings", live: bool = True) -> AbstractContextManager[None]:
    from rumorwatch.adaptation import schedule

    return schedule.adapting(settings) if live and settings.adapt.enabled else nullcontext()


def change(database: "Database", step: Callable[["Connection"], _T], waiting: bool = False) -> _T:
    """Tried again if it meets a batch in a deadlock. `waiting` waits for a server that is down."""
    from rumorwatch.pipeline.retries import patiently

    def attempt() -> _T:
        with database.transaction() as db:
            return step(db)

    if not waiting:
        database.check()
    return patiently(attempt, threading.Event())


def change_as_operator(step: Callable[["Connection", str], _T]) -> _T:
    """The step is given the name under which to enter the audit log."""
    from rumorwatch.store.audit import COMMAND_LINE

    with open_store() as (_, database):
        return change(database, lambda db: step(db, COMMAND_LINE))
