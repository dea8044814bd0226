"""The slow work on targets, which waits in Postgres and never holds up labelling."""

import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta
from itertools import cycle

import numpy as np

from rumorwatch.inference.active import pin
from rumorwatch.pipeline.alerting import Alerter
from rumorwatch.pipeline.background import await_queue, in_background
from rumorwatch.pipeline.retries import patiently
from rumorwatch.pipeline.vectors import recall
from rumorwatch.pipeline.watchlist import Answer, Watchlist, answers
from rumorwatch.store import target_stances as queue
from rumorwatch.store import targets as target_rows
from rumorwatch.store import versions as versions_of
from rumorwatch.store.database import Database
from rumorwatch_models.serving.interface import Inference

_POSTS_A_SCAN, _PAIRS_A_LEASE = 2_048, 32
_COUNTS_A_REVIEW, _REVIEW_SECONDS = 256, 5


def await_rereading(database: Database, step: Callable[[int], bool] = lambda _: False) -> None:
    """Returns once every post that is stored now has its stance toward every target."""
    with database.transaction() as db:
        last = target_rows.last_post(db)
    since = datetime.now(UTC) - timedelta(minutes=10)
    await_queue(database, "targets", lambda db: queue.waiting(db, last, since), lambda: step(last))


class Rereader:
    """Any number may run at once, each with a connection of its own, and any may die."""

    def __init__(self, database: Database, models: Inference, alerter: Alerter) -> None:
        self._database, self._models, self._watchlist = database, models, Watchlist(models)
        self._alerter, self._stopping, self._reviewed_at = alerter, threading.Event(), 0.0
        # A live stream matters more than a new target's history, but nothing waits for ever.
        self._newest = cycle([True, True, False])

    def step(self, last_post: int = queue.EVERY_POST) -> bool:
        """Does a little of the work on posts up to a number, and says whether there was any."""
        busy = patiently(
            lambda: self._scan() | self._renew() | self._reread(last_post), self._stopping
        )
        if self._stopping.is_set() or (
            busy and time.monotonic() < self._reviewed_at + _REVIEW_SECONDS
        ):
            return busy
        return patiently(self._review, self._stopping) or busy

    def _review(self) -> bool:
        self._reviewed_at = time.monotonic()
        with self._database.transaction() as db:
            if changed := queue.take_unseen_counts(db, _COUNTS_A_REVIEW):
                self._alerter.review_targets(db, changed)
        return bool(changed)

    def _scan(self) -> bool:
        """Looks further back for posts about a new target, by their stored vectors."""
        with self._database.transaction() as db:
            if not (taken := target_rows.take_unscanned(db, _POSTS_A_SCAN)):
                return False
            (target, name, keys), versions = taken, self._models.pin()
            posts = list(recall(db, self._models, set(keys), versions).values())
            found = self._watchlist.find(posts, [name], versions)
            queue.add(db, [(each.post.key, target) for each, _ in found])
        return True

    def _renew(self) -> bool:
        """Answers a target's stored posts by the active version, from what was read before."""
        with self._database.transaction() as db:
            if not (taken := target_rows.take_stale(db)):
                return False
            (target, name, below), (_, versions, adaptation) = taken, pin(db, self._models)
            old = queue.answered(db, target, below, _POSTS_A_SCAN, versions)
            new: dict[int, Answer | None] = dict.fromkeys(each.id for each in old)
            if read := [each for each in old if each.evidence]:
                posts = recall(db, self._models, {each.post for each in read}, versions)
                texts = np.array([(posts[each.post].post.text, name) for each in read], object)
                vectors = np.stack([posts[each.post].vector for each in read])
                evidence = np.array([each.evidence for each in read], np.float32)
                found = answers(adaptation.toward(texts, vectors, evidence), evidence)
                new |= zip((each.id for each in read), found, strict=True)
            queue.answer_again(db, new, versions.labels)
            target_rows.set_stale(db, target, old[-1].number if old else 0)
        return True

    def _reread(self, last_post: int) -> bool:
        with self._database.transaction() as db:
            if not (leased := queue.lease(db, _PAIRS_A_LEASE, last_post, next(self._newest))):
                return False
            models, versions, _ = pin(db, self._models)
            posts = recall(db, self._models, {job.post for job in leased}, versions)
        read = self._watchlist.reread([(posts[j.post], j.target) for j in leased], models, versions)
        if self._stopping.is_set():  # The private Postgres may be gone, and must not be restarted.
            return False
        with self._database.transaction() as db:
            queue.answer(
                db, {job.id: each for job, each in zip(leased, read, strict=True)}, versions
            )
            # A promotion meanwhile has passed over these rows.
            if versions_of.active(db, versions.base).version != versions.labels:
                target_rows.outdate(db)
        return True

    def finish(self) -> None:
        """Does the work that `await_rereading` waits for."""
        await_rereading(self._database, self.step)
        patiently(self._review, self._stopping)

    def in_background(self) -> AbstractContextManager[None]:
        return in_background("targets", self.step, self._stopping)
