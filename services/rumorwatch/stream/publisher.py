"""Carries alerts from the outbox to the alerts topic, at least once each."""

import json
import logging
import threading
from functools import cached_property
from typing import Any

from rumorwatch.pipeline.retries import patiently
from rumorwatch.settings import KafkaSettings
from rumorwatch.store import outbox
from rumorwatch.store.database import Database
from rumorwatch.stream.broker import Message, Producer

log = logging.getLogger(__name__)

# How soon an alert is found that no batch of this worker raised.
_POLL_SECONDS = 0.5


class Publisher(threading.Thread):
    """Its own thread and connection, so that a topic which refuses alerts stops no labelling."""

    def __init__(self, settings: KafkaSettings, database: Database) -> None:
        super().__init__(name="publisher", daemon=True)
        self._settings, self._database = settings, database
        self._waiting = threading.Event()

    def wake(self) -> None:
        self._waiting.set()

    def run(self) -> None:
        while True:
            self._waiting.clear()
            try:
                while patiently(self._deliver_some, threading.Event()):
                    pass
            except Exception:
                log.exception("Publishing failed. The alerts stay in the outbox.")
            self._waiting.wait(_POLL_SECONDS)

    def _deliver_some(self) -> int:
        with self._database.transaction() as db:
            return outbox.publish(db, self._send)

    @cached_property
    def _producer(self) -> Producer:
        return Producer(self._settings)

    def _send(self, alerts: list[dict[str, Any]]) -> None:
        messages = (Message(b"%d" % a["case_id"], json.dumps(a).encode(), []) for a in alerts)
        self._producer.send(self._settings.alerts_topic, messages)
