"""Reaching Kafka: credentials, topics, and producing."""

import logging
import ssl
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from kafka import KafkaAdminClient, KafkaProducer, TopicPartition
from kafka.errors import (
    KafkaError,
    KafkaTimeoutError,
    RequestTimedOutError,
    TopicAlreadyExistsError,
)

from rumorwatch.errors import UnavailableError
from rumorwatch.settings import KafkaSettings

# The last try before a deadline gets only what is left of it, and so ends in the second of these.
_TIMEOUTS = (KafkaTimeoutError, RequestTimedOutError)


class Message(NamedTuple):
    key: bytes | None
    value: bytes
    headers: list[tuple[str, bytes]]


def tls_context(settings: KafkaSettings) -> ssl.SSLContext | None:
    if not settings.tls:
        return None
    context = ssl.create_default_context(cafile=settings.ca_file)
    if settings.cert_file:
        context.load_cert_chain(settings.cert_file, settings.key_file)
    return context


def _client_options(settings: KafkaSettings) -> dict[str, Any]:
    transport = "SSL" if settings.tls else "PLAINTEXT"
    return {
        "bootstrap_servers": settings.servers,
        "client_id": "rumorwatch",
        "bootstrap_timeout_ms": 5_000,
        "reconnect_backoff_max_ms": 2_000,
        "security_protocol": f"SASL_{transport}" if settings.sasl_mechanism else transport,
        "ssl_context": tls_context(settings),
        "sasl_mechanism": settings.sasl_mechanism,
        "sasl_plain_username": settings.username,
        "sasl_plain_password": settings.password and settings.password.get_secret_value(),
    }


class _Complaints(logging.Handler):
    """kafka-python logs a refused login or certificate, and then raises only a timeout."""

    last = ""

    def emit(self, record: logging.LogRecord) -> None:
        for value in record.args or ():
            if isinstance(value, Exception) and not isinstance(value, _TIMEOUTS):
                self.last = str(value)


_complaints = _Complaints(logging.WARNING)
logging.getLogger("kafka").addHandler(_complaints)
logging.getLogger("kafka").propagate = False


@contextmanager
def _reaching(settings: KafkaSettings) -> Iterator[None]:
    _complaints.last = ""
    try:
        yield
    except KafkaError as error:
        cause = _complaints.last if isinstance(error, _TIMEOUTS) else ""
        problem = f"Kafka at {settings.servers} is not available: {cause or error}."
        # A broker hangs up on a refused login, often before the client has read why.
        if "disconnected" in problem or "Authentication" in problem:
            problem += " Check kafka.tls, kafka.sasl_mechanism, kafka.username and kafka.password."
        raise UnavailableError(problem) from None


@contextmanager
def admin_client(settings: KafkaSettings) -> Iterator[KafkaAdminClient]:
    with _reaching(settings), closing(KafkaAdminClient(**_client_options(settings))) as admin:
        yield admin


def create_topics(settings: KafkaSettings) -> None:
    """Makes the topics that are missing, with the broker's own replication factor."""
    with admin_client(settings) as admin:
        for topic in {settings.posts_topic, settings.alerts_topic} - set(admin.list_topics()):
            try:
                options = {"num_partitions": settings.partitions}
                admin.create_topics({topic: options}, wait_for_metadata=True)
            except TopicAlreadyExistsError:
                continue  # Another process was first.


def is_consuming(settings: KafkaSettings) -> bool:
    """Whether a worker holds the partitions."""
    with admin_client(settings) as admin:
        group = admin.describe_groups([settings.group])[settings.group]
        return bool(group["group_state"] == "Stable")


class Producer:
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        with _reaching(settings):
            self._producer = KafkaProducer(
                **_client_options(settings),
                batch_size=262_144,
                linger_ms=5,
                allow_auto_create_topics=False,
                metrics_enabled=False,
            )

    def send(self, topic: str, messages: Iterable[Message]) -> dict[TopicPartition, int]:
        """Returns once the broker has them all, with each partition's offset after the last."""
        with _reaching(self._settings):
            sent = [self._producer.send(topic, m.value, m.key, m.headers) for m in messages]
            self._producer.flush()
            receipts = [future.get() for future in sent]
        return {TopicPartition(topic, each.partition): each.offset + 1 for each in receipts}

    def close(self) -> None:
        self._producer.close(timeout=5)
