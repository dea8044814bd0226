"""Carries each channel's messages from the outbox, in order and at least once.

A channel that has work gets a thread of its own, so one that hangs delays no other.
"""

import logging
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import httpx

from rumorwatch.delivery import bodies, requests
from rumorwatch.delivery.channels import PAGERS, Channel
from rumorwatch.errors import ContentionError, UnavailableError, UserError
from rumorwatch.pipeline.background import in_background
from rumorwatch.pipeline.labelling import chunks
from rumorwatch.pipeline.retries import patiently
from rumorwatch.store import audit, cases, channels, outbox
from rumorwatch.store.database import Connection, Database
from rumorwatch.store.outbox import Message

log = logging.getLogger(__name__)

_POLL_SECONDS, _FINISH_SECONDS = 0.25, 30
_LONGEST_BACKOFF = 900
# The least seconds between two messages.
_PACE = {"slack": 1.0, "discord": 0.4}
# The answers after which a service wants to hear no more.
_FINAL = {"webhook": {410}, "slack": {403, 404, 410}, "discord": {401, 403, 404, 410}}
# These blame the message and not the channel. A chat's are final; a webhook gets more tries.
_REFUSALS, _TRIES = {400, 413, 415, 422}, 10
_ALERTS_A_WEBHOOK_DIGEST = 30


def backoff(failures: int) -> float:
    return min(_LONGEST_BACKOFF, 2.0 ** min(failures - 1, 20)) * random.uniform(0.75, 1.25)


def resume(db: Connection, name: str, actor: str) -> None:
    channels.resume(db, channels.named(db, name).id)
    audit.record(db, actor, "channel.resumed", channel=name)


def send_test(db: Connection, name: str, actor: str) -> None:
    if (channel := channels.named(db, name)).type not in PAGERS:
        raise UserError(f"{name} takes only the reports that a moderator files from a post's page.")
    reason = f"This is a test, sent by {actor}. Alerts will look much like it."
    outbox.add_for(db, channel.id, outbox.message("alert.test", reason=reason))
    channels.resume(db, channel.id)
    audit.record(db, actor, "channel.tested", channel=name)


def _make_digest(db: Connection, channel: Channel) -> None:
    if not (held := outbox.oldest(db, channel.id, "for_digest", None)):
        return
    latest = list({alert["alert_id"]: alert for alert in held.values()}.values())
    for some in chunks(
        latest, _ALERTS_A_WEBHOOK_DIGEST if channel.type == "webhook" else len(held)
    ):
        outbox.add_for(db, channel.id, outbox.message("alert.digest", alerts=some))
    outbox.remove(db, list(held))


class _Round:
    """One channel's messages, until none is left or the channel must wait."""

    def __init__(self, database: Database, channel: Channel, console: str) -> None:
        self._database, self._channel, self._console = database, channel, console

    def run(self, stopping: threading.Event) -> None:
        wait: float | None = None
        with requests.connect(self._channel) as client:
            while wait is None and not stopping.is_set():
                wait = self._send_next(client)
        with self._database.transaction() as db:
            channels.release(db, self._channel.id, wait or 0)

    def _send_next(self, client: httpx.Client) -> float | None:
        """Returns the seconds for which to leave the channel, or None to go on."""
        channel = self._channel
        with self._database.transaction() as db:
            if channels.start_hour(db, channel.id):
                _make_digest(db, channel)
            outbox.keep_decisions_in_order(db, channel.id)
            if channels.renew(db, channel.id):
                outbox.hold_for_digest(db, channel.id)
            if not (waiting := outbox.oldest(db, channel.id, "waiting", 1)):
                return 0
            ((number, message),) = waiting.items()
            texts = cases.texts(db, [alert["case_id"] for alert in bodies.leading(message)])
        request = bodies.request_for(channel, message, texts, self._console)
        try:
            answer = requests.ask(client, channel, "POST", **request)
        except UnavailableError as error:
            return self._fail(str(error))
        return self._accept(number, message, answer) if answer.ok else self._refuse(number, answer)

    def _accept(self, number: int, message: Message, answer: requests.Answer) -> float | None:
        with self._database.transaction() as db:
            outbox.remove(db, [number])
            channels.note_sent(db, self._channel.id, is_alert="severity" in message)
        return max(answer.wait or 0, _PACE.get(self._channel.type, 0)) or None

    def _refuse(self, number: int, answer: requests.Answer) -> float:
        kind = self._channel.type
        if answer.status == 429 and answer.wait:  # It works, and only sets the pace.
            return answer.wait
        if answer.status in _REFUSALS:
            with self._database.transaction() as db:
                outbox.note_refusal(db, number, _TRIES if kind == "webhook" else 1)
        pause = self._fail(f"It answered {answer}.", stop=answer.status in _FINAL[kind])
        return max(pause, answer.wait or 0)

    def _fail(self, error: str, stop: bool = False) -> float:
        with self._database.transaction() as db:
            failures = channels.note_failure(db, self._channel.id, error, stop)
        then = "It is stopped" if stop else "Its messages wait"
        log.warning(
            "Channel %s: %s %s; see `rumorwatch channels list`.", self._channel.name, error, then
        )
        return backoff(failures)


class Courier:
    """Any number may run at once, and any may die."""

    def __init__(self, url: Callable[[], str], console: Callable[[], str]) -> None:
        self._url, self._console, self._stopping = url, console, threading.Event()
        self._rounds: list[threading.Thread] = []

    def _dispatch(self, database: Database) -> bool:
        with database.transaction() as db:
            due = channels.lease_due(db)
        started = [threading.Thread(target=self._serve, args=[each], daemon=True) for each in due]
        for thread in started:
            thread.start()
        self._rounds = [thread for thread in self._rounds if thread.is_alive()] + started
        return False

    def _serve(self, channel: Channel) -> None:
        try:
            with closing(Database(self._url)) as database:
                _Round(database, channel, self._console()).run(self._stopping)
        except (UnavailableError, ContentionError) as error:
            log.warning("Channel %s waits for its lease to run out. %s", channel.name, error)

    @contextmanager
    def in_background(self) -> Iterator[None]:
        with closing(Database(self._url)) as database:

            def step() -> bool:
                return patiently(lambda: self._dispatch(database), self._stopping)

            try:
                with in_background("channels", step, self._stopping, _POLL_SECONDS):
                    yield
            finally:
                for thread in self._rounds:
                    thread.join(2)


def await_delivery(database: Database) -> None:
    """For a command that is about to end. It does not wait for a channel that fails."""
    deadline = time.monotonic() + _FINISH_SECONDS
    while time.monotonic() < deadline:
        with database.transaction() as db:
            if not channels.under_way(db):
                break
        time.sleep(_POLL_SECONDS)
    with database.transaction() as db:
        if left := sum(state.waiting + state.for_digest for state in channels.states(db)):
            log.info("Still to send: %d. That goes on while a worker or the console runs.", left)
