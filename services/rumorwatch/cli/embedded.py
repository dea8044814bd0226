"""`watch` and `demo`: the whole pipeline in this process."""

import logging
import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rumorwatch.cli.reports import DEAD_LETTERS, FILE, Summary, printable

if TYPE_CHECKING:
    from rumorwatch.pipeline.batches import Pipeline
    from rumorwatch.settings import Settings

log = logging.getLogger(__name__)

_DEMO = Path(__file__).parents[1] / "sources" / "demo.jsonl"


@contextmanager
def _pipeline(settings: "Settings", publish: bool) -> Iterator["Pipeline"]:
    from rumorwatch.inference.local import open_matcher, open_models
    from rumorwatch.pipeline.batches import Pipeline
    from rumorwatch.pipeline.checking import Checker
    from rumorwatch.pipeline.rereading import Rereader
    from rumorwatch.pipeline.services import background_work
    from rumorwatch.stack.state import postgres_url
    from rumorwatch.store.database import Database
    from rumorwatch.store.search import has_evidence
    from rumorwatch.store.targets import watched
    from rumorwatch_models.folder import FOR_POSTS, FOR_TARGETS

    models, matcher = open_models(settings.models, settings.cache), open_matcher(settings.models)
    with postgres_url(settings) as url, closing(Database(url)) as database:
        # Only a server that goes away later is waited for.
        with database.transaction() as db:
            parts = [*FOR_POSTS, *(FOR_TARGETS if watched(db) else ())]
            parts += ["verifier"] if has_evidence(db) else []
        models.runtime.prepare(*parts)
        with background_work(url, lambda: models, matcher):
            yield Pipeline(database, models, matcher, settings.alerts, publish)
            Rereader(database, models).finish()
            Checker(database, models, matcher).finish()


def _play(pipeline: "Pipeline", source: Path, batch_size: int) -> int:
    """Runs a file through the pipeline, and returns how many alerts it raised."""
    from rumorwatch.sources.files import in_batches, read_records

    summary, alerts, undated = Summary(), 0, 0
    for batch in in_batches(read_records(source), batch_size):
        outcome = pipeline.process(batch)
        summary.counts.update(new=outcome.new, updated=outcome.updated, unchanged=outcome.unchanged)
        summary.refuse(outcome.letters)
        alerts, undated = alerts + len(outcome.alerts), undated + outcome.undated
    summary.close(DEAD_LETTERS)
    if undated:
        log.warning(
            "%d posts are stored undated, with the absurd or ambiguous created_at in unread_date. "
            "Write dates as 2025-01-31T14:05:00Z.",
            undated,
        )
    return alerts


@click.command()
@click.argument("source", type=FILE)
def watch(source: Path) -> None:
    """Label and store a file of posts, and raise alerts.

    SOURCE is JSON Lines, plain or gzip, or - for standard input. Needs no servers.
    """
    from rumorwatch.settings import load_settings

    with _pipeline(load_settings(), publish=True) as pipeline:
        alerts = _play(pipeline, source, batch_size=1_024)
    log.info('%d new alerts. See all: rumorwatch sql "SELECT * FROM alerts"', alerts)


@click.command()
def demo() -> None:
    """Play a small fictional stream through the models, and show its alerts."""
    from rumorwatch.settings import PostgresSettings, load_settings
    from rumorwatch.store.alerts import on_platform

    # Fiction stays out of a team's own database, and pages nobody.
    settings = load_settings(default_home="rumorwatch-demo")
    settings = settings.model_copy(update={"postgres": PostgresSettings()})
    with _pipeline(settings, publish=False) as pipeline:
        _play(pipeline, _DEMO, batch_size=8)
        with pipeline.database.transaction() as db:
            alerts = on_platform(db, "demo")
    for alert_id, kind, text, reason in alerts:
        click.echo(f"\n{click.style(f'Alert {alert_id}: {kind}', fg='red', bold=True)}")
        click.echo(f"  {printable(text)}\n  {reason}")
    query = "SELECT stance, text FROM labeled_posts"
    home = shlex.quote(str(settings.home))
    log.info(
        '\n%d alerts. Look closer: RUMORWATCH_HOME=%s rumorwatch sql "%s"', len(alerts), home, query
    )
