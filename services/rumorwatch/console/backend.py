"""What every request can draw on: connections, models and rules."""

import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Annotated, TypeVar

from fastapi import Depends, Request

from rumorwatch.alerts.rulebook import Rulebook
from rumorwatch.console.live import Changes
from rumorwatch.errors import ConflictError, ContentionError, UnavailableError
from rumorwatch.inference.local import model_folder
from rumorwatch.moderation.claims import ClaimEditor
from rumorwatch.pipeline.alerting import Alerter
from rumorwatch.pipeline.batches import Outcome, Pipeline
from rumorwatch.pipeline.labelling import mark_words
from rumorwatch.records import Record
from rumorwatch.settings import Settings
from rumorwatch.store.database import Connection, Database
from rumorwatch_models.claims.matcher import Matcher
from rumorwatch_models.serving.interface import Inference

_T = TypeVar("_T")
_CONNECTIONS, _WAIT_SECONDS, _ATTEMPTS = 8, 20, 6


class Backend:
    def __init__(
        self,
        settings: Settings,
        url: Callable[[], str],
        models: Inference,
        matcher: Matcher,
        rulebook: Rulebook,
        publish: bool = True,
    ) -> None:
        self.settings, self.url, self.models, self.rulebook = settings, url, models, rulebook
        self.stopping, alerter = threading.Event(), Alerter(rulebook, publish)
        self.changes = Changes(url, self.stopping)
        self._all = [Database(url) for _ in range(_CONNECTIONS)]
        self._free = queue.LifoQueue[Database]()
        for database in self._all:
            self._free.put(database)
        self.editor = ClaimEditor(models, matcher, alerter)
        # `relabel` works on the connection that it is given, and `process` on the pipeline's own.
        self.pipeline = Pipeline(Database(url), models, matcher, alerter)
        self.pipeline.attempts, self._processing = _ATTEMPTS, threading.Lock()

    @contextmanager
    def database(self) -> Iterator[Database]:
        try:
            database = self._free.get(timeout=_WAIT_SECONDS)
        except queue.Empty:
            raise UnavailableError("The console is busy. Try again.") from None
        try:
            yield database
        finally:
            self._free.put(database)

    def run(self, step: Callable[[Connection], _T]) -> _T:
        """In one transaction, which is tried again if it meets a batch in a deadlock."""
        for _ in range(3):
            with (
                suppress(ContentionError),
                self.database() as database,
                database.transaction() as db,
            ):
                return step(db)
        raise ConflictError("The same rows are being changed. Try again.")

    def process(self, records: Sequence[Record]) -> Outcome:
        """A batch at a time. A server that is down is an error, and is not waited for."""
        if not self._processing.acquire(timeout=_WAIT_SECONDS):
            raise UnavailableError("Other batches are being stored. Try again.")
        try:
            return self.pipeline.process(records)
        except ContentionError:
            raise UnavailableError("The same rows are being changed. Try again.") from None
        finally:
            self._processing.release()

    def base(self) -> str:
        """The base model's version. While Triton is down, it is taken to be the one here."""
        try:
            return self.models.pin().base
        except UnavailableError:
            return model_folder(self.settings.models).version

    def warm_up(self) -> None:
        """Models in this process load on first use, which should not be a person's."""
        with suppress(UnavailableError):
            self.run(lambda db: self.editor.similar(db, "a claim"))
            mark_words(self.models, "a post", "", "")

    def close(self) -> None:
        for database in (*self._all, self.pipeline.database):
            database.close()


async def _of(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


Served = Annotated[Backend, Depends(_of)]
