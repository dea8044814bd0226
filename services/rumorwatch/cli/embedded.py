"""`watch`: the whole pipeline in this process."""

import logging
from typing import TYPE_CHECKING

import click

from rumorwatch.cli.homes import adapting, delivering, open_alerter
from rumorwatch.cli.reports import DEAD_LETTERS, Summary
from rumorwatch.cli.sources import HELP, Source, with_source

if TYPE_CHECKING:
    from rumorwatch.pipeline.batches import Pipeline
    from rumorwatch.settings import Settings

log = logging.getLogger(__name__)


def _play(pipeline: "Pipeline", source: Source, settings: "Settings") -> None:
    summary = Summary()
    with summary.following(source.is_live):
        for batch in source.batches(settings, pipeline.database):
            outcome = pipeline.process(batch)
            summary.counts.update(outcome.counts)
            summary.refuse(outcome.letters)
            summary.undated += outcome.undated
            summary.remind()
    summary.close(DEAD_LETTERS)


@click.command(epilog=HELP)
@with_source()
def watch(source: Source) -> None:
    """Label and store posts, and raise alerts. Needs no servers."""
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
        adapting(settings, live=source.lasts),
    ):
        with pipeline.database.transaction() as db:
            last = alerts.newest(db)
        _play(pipeline, source, settings)
        if not source.is_live:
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
