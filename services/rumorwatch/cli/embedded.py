"""`watch`: the whole pipeline in this process."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rumorwatch.cli.homes import adapting, delivering, open_alerter
from rumorwatch.cli.reports import DEAD_LETTERS, FILE, NOTIFY, Summary

if TYPE_CHECKING:
    from rumorwatch.pipeline.batches import Pipeline

log = logging.getLogger(__name__)


def _play(pipeline: "Pipeline", source: Path, notify: bool) -> None:
    from rumorwatch.sources.files import in_batches, read_records

    summary, undated = Summary(), 0
    for batch in in_batches(read_records(source, notify), 1_024):
        outcome = pipeline.process(batch)
        summary.counts.update(new=outcome.new, updated=outcome.updated, unchanged=outcome.unchanged)
        summary.refuse(outcome.letters)
        undated += outcome.undated
    summary.close(DEAD_LETTERS)
    if undated:
        log.warning(
            "%d posts are stored undated, with the absurd or ambiguous created_at in unread_date. "
            "Write dates as 2025-01-31T14:05:00Z.",
            undated,
        )


@click.command()
@click.argument("source", type=FILE)
@NOTIFY
def watch(source: Path, notify: bool) -> None:
    """Label and store a file of posts, and raise alerts.

    SOURCE is JSON Lines, plain or gzip, or - for standard input. Needs no servers.
    """
    from rumorwatch.delivery.courier import await_delivery
    from rumorwatch.pipeline.embedded import catch_up, embedded
    from rumorwatch.settings import load_settings
    from rumorwatch.stack.state import postgres_url
    from rumorwatch.store import alerts

    settings = load_settings()
    alerter = open_alerter(settings)
    with (
        postgres_url(settings) as url,
        embedded(settings, url, alerter) as pipeline,
        delivering(settings, url),
        # A file gets one model version throughout.
        adapting(settings, live=str(source) == "-" or not source.is_file()),
    ):
        with pipeline.database.transaction() as db:
            last = alerts.newest(db)
        _play(pipeline, source, notify)
        catch_up(pipeline)
        await_delivery(pipeline.database)
        with pipeline.database.transaction() as db:
            kinds, silent = alerts.since(db, last)
    named = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
    log.info(
        "%s new alerts%s. See them: rumorwatch console",
        f"{sum(kinds.values()):,}",
        named and f" ({named})",
    )
    if silent:
        log.info(
            "%s paged nobody, since their posts are old or undated. "
            "On a first import, --notify lets them.",
            f"{silent:,}",
        )
