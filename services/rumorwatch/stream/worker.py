"""The Faust worker: batches from the posts topic into the pipeline, and alerts out."""

import asyncio
import json
import logging
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import faust

from rumorwatch.pipeline.batches import Pipeline
from rumorwatch.pipeline.retries import patiently
from rumorwatch.records import Record
from rumorwatch.settings import KafkaSettings
from rumorwatch.store import alerts as alert_rows
from rumorwatch.stream.broker import Message, Producer, create_topics, tls_context
from rumorwatch.stream.messages import to_record

log = logging.getLogger(__name__)

_BATCH = 1_024
_BATCH_SECONDS = 0.05
_OUTBOX_SECONDS = 2.0


def _app(settings: KafkaSettings) -> faust.App:
    credentials: Any = tls_context(settings)
    if settings.sasl_mechanism and settings.password:
        credentials = faust.SASLCredentials(
            username=settings.username,
            password=settings.password.get_secret_value(),
            mechanism=settings.sasl_mechanism,
            ssl_context=credentials,
        )
    return faust.App(
        settings.group,
        broker=[f"kafka://{server}" for server in str(settings.servers).split(",")],
        broker_credentials=credentials,
        # A dead worker's partitions wait this long for another.
        broker_session_timeout=10,
        broker_heartbeat_interval=2,
        broker_commit_interval=0.25,
        stream_buffer_maxsize=2 * _BATCH,
        # There are no tables to recover, and so no leader or topics of Faust's own.
        stream_recovery_delay=0,
        table_standby_replicas=0,
        topic_disable_leader=True,
        topic_allow_declare=False,
        web_enabled=False,
        worker_redirect_stdouts=False,
    )


class Worker:
    def __init__(self, settings: KafkaSettings, pipeline: Pipeline) -> None:
        patiently(partial(create_topics, settings), pipeline.stopping)
        self._settings, self._pipeline = settings, pipeline
        self._producer = patiently(partial(Producer, settings), pipeline.stopping)
        # One thread does all blocking work in order; the event loop stays free for heartbeats.
        self._thread = ThreadPoolExecutor(1)

    def run(self) -> None:
        """Until SIGINT or SIGTERM, and then exits the process."""
        asyncio.set_event_loop(asyncio.new_event_loop())
        app = _app(self._settings)
        posts = app.topic(self._settings.posts_topic, key_serializer="raw", value_serializer="raw")

        # Concurrency stays at 1: above it Faust can commit past a batch that is not done.
        @app.agent(posts, concurrency=1)
        async def label(stream: Any) -> None:
            # Unlike take(), this acknowledges nothing by itself.
            async for events in stream.noack().noack_take(_BATCH, within=_BATCH_SECONDS):
                records = [
                    to_record(m.value, m.headers or (), f"{m.topic}/{m.partition}", m.offset)
                    for m in (event.message for event in events)
                ]
                if await self._until_done(partial(self._process, records)):
                    for event in events:
                        await stream.ack(event)

        # For alerts that an embedded run or a dead worker left behind.
        async def publish() -> None:
            while await self._until_done(self._publish):
                await asyncio.sleep(_OUTBOX_SECONDS)

        app.task(publish)

        @app.on_before_shutdown.connect
        async def stop(*_: object, **__: object) -> None:
            self._pipeline.stopping.set()
            # A batch that was given up stays unacknowledged; Faust would wait for it forever.
            with warnings.catch_warnings(action="ignore"):
                app.conf.stream_wait_empty = False

        worker = faust.Worker(app, quiet=True, override_logging=False)
        worker.spinner = None
        worker.execute_from_commandline()

    async def _until_done(self, step: Callable[[], None]) -> bool:
        """False only on shutdown. An exception that left an agent would lose its batch."""
        while not self._pipeline.stopping.is_set():
            try:
                await asyncio.get_running_loop().run_in_executor(self._thread, step)
            except Exception:
                if not self._pipeline.stopping.is_set():
                    log.exception("A batch failed. It is kept, and will be tried again.")
                    await asyncio.sleep(5)
            else:
                return True
        return False

    def _process(self, records: Sequence[Record]) -> None:
        outcome = self._pipeline.process(records)
        if outcome.letters:
            log.warning("%d bad records, first %s", len(outcome.letters), outcome.letters[0])
        if outcome.alerts:
            self._publish()

    def _publish(self) -> None:
        def send(alerts: list[dict[str, Any]]) -> None:
            messages = (Message(b"%d" % a["claim_id"], json.dumps(a).encode(), []) for a in alerts)
            self._producer.send(self._settings.alerts_topic, messages)

        def deliver_some() -> int:
            with self._pipeline.database.transaction() as db:
                return alert_rows.deliver(db, send)

        while patiently(deliver_some, self._pipeline.stopping):
            pass
