"""One round. Nothing that it learns takes effect before its last transaction."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from rumorwatch.adaptation.noticing import Work, pending
from rumorwatch.errors import UnavailableError, UserError
from rumorwatch.inference.active import Pinned, pin
from rumorwatch.pipeline.retries import patiently
from rumorwatch.store import audit, lessons, rounds, versions
from rumorwatch.store.database import Connection, Database
from rumorwatch_models.adaptation.reports import Report
from rumorwatch_models.errors import ModelError
from rumorwatch_models.folder import ModelFolder
from rumorwatch_models.serving.interface import Inference

if TYPE_CHECKING:
    from rumorwatch.adaptation.studying import Candidate

log = logging.getLogger(__name__)


class Ending(NamedTuple):
    outcome: rounds.Outcome | None
    said: str
    reports: Sequence[Report] = ()


def _await_turn(database: Database) -> None:
    told = False
    while True:
        with database.transaction() as db:
            if rounds.take_turn(db):
                return
        if not told:
            log.info("Another worker is in a round. Waiting for it to end.")
        told = True
        time.sleep(0.5)


def _finish(
    db: Connection,
    number: int,
    pinned: Pinned,
    work: Sequence[Work],
    candidate: "Candidate",
    reports: Sequence[Report],
) -> Ending:
    base, was, adaptation = pinned.versions.base, pinned.versions.labels, candidate.adaptation
    version = adaptation.version if adaptation.parts else base
    outcome: rounds.Outcome = "unchanged" if version == was else "promoted"
    if versions.lock(db, base) != (was, False):
        outcome = "overtaken"
    if not rounds.end(db, number, outcome, reports, version if outcome == "promoted" else None):
        return Ending("interrupted", "Another worker took over. Nothing is changed.")
    if outcome == "overtaken":
        return Ending(outcome, "A version was pinned or rolled back meanwhile. Nothing is changed.")
    rounds.save_marks(db, base, {each.subject.name: each.mark for each in work})
    for target, posts in candidate.queues.items():
        lessons.save_queue(db, target, posts)
    if outcome == "unchanged":
        return Ending(outcome, f"Version {was} stays active.", reports)
    if version != base:
        versions.add(db, adaptation, was, candidate.learned)
    versions.switch(db, base, was, versions.Active(version, pinned=False))
    audit.record(db, audit.SYSTEM, "model.promoted", version=version, was=was, round=number)
    said = f"Version {version} is active. `rumorwatch models relabel` applies it to stored posts."
    return Ending(outcome, said, reports)


def _run(database: Database, models: Inference, folder: ModelFolder, again: bool) -> Ending:
    _await_turn(database)
    with database.transaction() as db:
        pinned = pin(db, models)
        base, was = pinned.versions.base, pinned.versions.labels
        if versions.active(db, base).pinned:
            return Ending(None, f"Version {was} is pinned. `rumorwatch models unpin` lifts that.")
        if base != folder.version:
            raise UserError(
                f"Triton serves the models {base}, and those here are {folder.version}. Give both "
                "the same release and models.folder, or run `rumorwatch models export` again."
            )
        if not (work := list(pending(db, pinned, again))):
            return Ending(None, "Nothing is new.")
        number, learned = rounds.start(db, was), versions.learned(db, was)

    reports: list[Report] = []
    try:
        from rumorwatch.adaptation.gathering import Gatherer
        from rumorwatch.adaptation.studying import Candidate

        candidate = Candidate(folder, Gatherer(database, pinned), pinned.adaptation, learned)
        for each in work:
            log.info("Studying %r: %s.", each.subject.target or each.subject.name, each.why)
            reports.append(candidate.study(each))

        def finish() -> Ending:
            with database.transaction() as db:
                return _finish(db, number, pinned, work, candidate, reports)

        return patiently(finish, threading.Event())
    except BaseException as error:
        failed = isinstance(error, Exception)
        # Only our own messages are known to hold no post text.
        said = (
            str(error)
            if isinstance(error, UnavailableError | ModelError)
            else f"{type(error).__name__}; see the log."
        )
        end = partial(rounds.end, error=said if failed else None)
        with suppress(UnavailableError), database.transaction() as db:
            end(db, number, "failed" if failed else "interrupted", reports)
        raise


def run_round(
    url: Callable[[], str], models: Inference, folder: ModelFolder, again: bool = False
) -> Ending:
    """It waits for any other worker's round, and then does whatever is still to do."""
    with closing(Database(url)) as database:
        return _run(database, models, folder, again)
