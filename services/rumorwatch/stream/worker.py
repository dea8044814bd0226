"""The Faust worker: batches from the posts topic into the pipeline."""

import asyncio
import logging
import threading
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import faust

from rumorwatch.pipeline.batches import Pipeline
from rumorwatch.pipeline.retries import patiently
from rumorwatch.records import Record
from rumorwatch.settings import KafkaSettings
from rumorwatch.stream.broker import create_topics, tls_context
from rumorwatch.stream.messages import to_record
from rumorwatch.stream.publisher import Publisher

log = logging.getLogger(__name__)

_BATCH = 1_024
_BATCH_SECONDS = 0.05


class _App(faust.App):
    stopping: threading.Event

    async def on_stop(self) -> None:
        self.stopping.set()
        # A batch that is given up stays unacknowledged, and Faust would wait for it forever.
        with warnings.catch_warnings(action="ignore"):
            self.conf.stream_wait_empty = False
        await super().on_stop()


def _app(settings: KafkaSettings, folder: Path) -> _App:
    credentials: Any = tls_context(settings)
    if settings.sasl_mechanism and settings.password:
        credentials = faust.SASLCredentials(
            username=settings.username,
            password=settings.password.get_secret_value(),
            mechanism=settings.sasl_mechanism,
            ssl_context=credentials,
        )
    return _App(
        settings.group,
        datadir=folder,
        # Without a prefix, another program's BROKER_URL would replace our servers.
        env_prefix="RUMORWATCH_FAUST_",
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


def run_worker(
    settings: KafkaSettings, pipeline: Pipeline, publisher: Publisher, folder: Path
) -> None:
    """Runs until SIGINT or SIGTERM, and then exits the process."""
    patiently(partial(create_topics, settings), pipeline.stopping)
    asyncio.set_event_loop(asyncio.new_event_loop())
    app = _app(settings, folder)
    app.stopping = pipeline.stopping
    posts = app.topic(settings.posts_topic, key_serializer="raw", value_serializer="raw")
    # The blocking work has a thread, so that the event loop can go on fetching.
    thread = ThreadPoolExecutor(1)

    def process(records: Sequence[Record]) -> bool:
        """False only on shutdown. An exception that reached the agent would lose the batch."""
        while not pipeline.stopping.is_set():
            try:
                outcome = pipeline.process(records)
            except Exception:
                if not pipeline.stopping.is_set():
                    log.exception("A batch failed. It is kept, and will be tried again.")
                    pipeline.stopping.wait(5)
                continue
            if outcome.letters:
                log.warning(
                    "%d bad records, first %r", len(outcome.letters), str(outcome.letters[0])
                )
            if outcome.alerts:
                publisher.wake()
            return True
        return False

    # Concurrency stays at 1: above it Faust can commit past a batch that is not done.
    @app.agent(posts, concurrency=1)
    async def label(stream: Any) -> None:
        # Unlike take(), this acknowledges nothing by itself.
        async for events in stream.noack().noack_take(_BATCH, within=_BATCH_SECONDS):
            records = [
                to_record(m.value, m.headers or (), f"{m.topic}/{m.partition}", m.offset)
                for m in (event.message for event in events)
            ]
            if await asyncio.wrap_future(thread.submit(process, records)):
                for event in events:
                    await stream.ack(event)

    publisher.start()
    worker = faust.Worker(app, quiet=True, override_logging=False)
    worker.spinner = None
    worker.execute_from_commandline()
