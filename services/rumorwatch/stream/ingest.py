"""Sending records to Kafka, and waiting for the workers to commit them."""

import logging
import threading
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from kafka import TopicPartition
from tqdm import tqdm

from rumorwatch.pipeline.intake import Intake, read_batch
from rumorwatch.pipeline.retries import patiently
from rumorwatch.records import Record
from rumorwatch.settings import KafkaSettings
from rumorwatch.stream.broker import Producer, admin_client, create_topics
from rumorwatch.stream.messages import to_message

log = logging.getLogger(__name__)

_STALL_SECONDS = 60


class Ingest:
    def __init__(self, settings: KafkaSettings) -> None:
        create_topics(settings)
        self._settings, self._producer = settings, Producer(settings)
        self._ends: dict[TopicPartition, int] = {}

    def send(self, records: Sequence[Record], waiting: bool = False) -> Intake:
        """Bad records go too, for a worker to store as dead letters. Private posts do not.

        With `waiting`, it waits for a Kafka that is down.
        """
        batch = read_batch(records)
        messages = [to_message(record, post) for record, post in batch.read]
        messages += [to_message(letter.record, None) for letter in batch.letters]
        messages += [to_message(record, None) for record in batch.notices]
        send = partial(self._producer.send, self._settings.posts_topic, messages)
        self._ends |= patiently(send, threading.Event()) if waiting else send()
        return batch

    def wait(self) -> None:
        """A worker commits an offset only after Postgres has, so offsets tell what is done."""
        with tqdm(unit="post", leave=False, disable=None) as progress:
            patiently(partial(self._follow, progress), threading.Event())

    def _follow(self, progress: "tqdm[Any]") -> None:
        group, moved_at = self._settings.group, time.monotonic()
        with admin_client(self._settings) as admin:
            while self._ends:
                done = admin.list_group_offsets({group: list(self._ends)})[group]
                left = sum(
                    max(0, end - max(0, done[partition].offset if partition in done else 0))
                    for partition, end in self._ends.items()
                )
                if not left:
                    return
                progress.total = progress.total or left
                if progress.total - left > progress.n:
                    progress.n, moved_at = progress.total - left, time.monotonic()
                    progress.refresh()
                elif time.monotonic() - moved_at > _STALL_SECONDS:
                    log.warning("%d records are safe in Kafka, but no worker is taking them.", left)
                    moved_at = time.monotonic()
                time.sleep(0.2)

    def close(self) -> None:
        self._producer.close()
