"""`up`, `down`, `ingest` and `worker`: the full stack."""

import logging
from collections import Counter
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import TYPE_CHECKING

import click

from rumorwatch.cli.homes import change, delivering, open_alerter, open_store
from rumorwatch.cli.reports import DEAD_LETTERS, Summary
from rumorwatch.cli.sources import HELP, Source, with_source
from rumorwatch.errors import UserError

if TYPE_CHECKING:
    from rumorwatch.settings import Settings
    from rumorwatch.store.database import Database

log = logging.getLogger(__name__)


def _settings_with_kafka() -> "Settings":
    from rumorwatch.settings import load_settings
    from rumorwatch.stack.state import with_local_servers

    settings = with_local_servers(load_settings())
    if not settings.kafka.servers:
        raise UserError("There is no Kafka. Run `rumorwatch up --detach`, or set kafka.servers.")
    return settings


@click.command()
@click.option("--detach", is_flag=True, help="Return once it is ready, and leave it running.")
@click.option("--workers", type=click.IntRange(1), default=1, help="Worker processes.")
def up(detach: bool, workers: int) -> None:
    """Start Kafka, Triton, Postgres, the workers, adaptation and the console on this machine.

    A server that the settings name is used instead of a local one.
    """
    from rumorwatch.settings import load_settings
    from rumorwatch.stack import supervisor

    if detach:
        supervisor.up_detached(load_settings(), workers)
    else:
        with suppress(KeyboardInterrupt):
            supervisor.up(load_settings(), workers)


@click.command()
def down() -> None:
    """Stop what `up` started. Stored data stays."""
    from rumorwatch.settings import load_settings
    from rumorwatch.stack import supervisor

    supervisor.down(load_settings())


def _settle(database: "Database", name: str, summary: Summary) -> None:
    """Offsets show neither the second readings nor the records that contradict a stored post."""
    from rumorwatch.pipeline.intake import CONTRADICTION
    from rumorwatch.pipeline.rereading import await_rereading
    from rumorwatch.store import dead_letters

    refused = change(
        database, lambda db: dead_letters.recent(db, name, CONTRADICTION, summary.seconds), True
    )
    summary.counts["processed"] -= len(refused)
    summary.refuse(refused)
    await_rereading(database)


@click.command(epilog=HELP)
@with_source()
@click.option("--wait", is_flag=True, help="Return once every post is labelled and grouped.")
def ingest(source: Source, wait: bool) -> None:
    """Send posts to Kafka."""
    from rumorwatch.stack.state import read_state
    from rumorwatch.stream.ingest import Ingest

    if wait and source.is_live:
        raise click.UsageError("A live source has no end to --wait for.")
    settings, summary, name = _settings_with_kafka(), Summary(), ""
    with ExitStack() as stack:
        stream = stack.enter_context(closing(Ingest(settings.kafka)))
        # A file can be sent from a machine that reaches only Kafka.
        has_store = source.is_live or settings.postgres.url or read_state(settings)
        database = stack.enter_context(open_store())[1] if has_store else None
        with summary.following(source.is_live):
            for batch in source.batches(settings, database, 2_048):
                sent, name = stream.send(batch, source.is_live), batch[0].import_name
                summary.counts["processed" if wait else "sent"] += len(sent.read) + len(
                    sent.notices
                )
                summary.counts += Counter(private=sent.private)
                summary.undated += sum(post.unread_date is not None for _, post in sent.read)
                summary.refuse(sent.letters)
                summary.remind()
        if wait:
            stream.wait()
            if database:
                _settle(database, name, summary)
    summary.close(DEAD_LETTERS)


@click.command()
def worker() -> None:
    """Label the posts in Kafka, as one of any number of workers."""
    from rumorwatch.inference.client import TritonModels
    from rumorwatch.inference.local import open_matcher
    from rumorwatch.pipeline.batches import Pipeline
    from rumorwatch.pipeline.retries import patiently
    from rumorwatch.pipeline.services import background_work
    from rumorwatch.stack.state import postgres_url
    from rumorwatch.store.database import Database
    from rumorwatch.stream.publisher import Publisher
    from rumorwatch.stream.worker import run_worker

    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s", force=True)
    settings = _settings_with_kafka()
    if not settings.triton.address:
        raise UserError("There is no Triton. Run `rumorwatch up --detach`, or set triton.address.")
    with postgres_url(settings) as url, closing(Database(url)) as database:
        models, matcher = partial(TritonModels, settings.triton), open_matcher(settings.models)
        pipeline = Pipeline(database, models(), matcher, open_alerter(settings))
        patiently(database.check, pipeline.stopping)
        publisher = Publisher(settings.kafka, Database(url))
        with background_work(url, models, matcher, pipeline.alerter), delivering(settings, url):
            run_worker(settings.kafka, pipeline, publisher, settings.folder("faust"))
