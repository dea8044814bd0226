"""`demo`: a fictional morning, played through the models, and then the console."""

import logging
import shlex
import threading
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rumorwatch.cli.console import serve
from rumorwatch.cli.homes import change
from rumorwatch.cli.reports import printable

if TYPE_CHECKING:
    from rumorwatch.pipeline.batches import Pipeline
    from rumorwatch.settings import Settings

log = logging.getLogger(__name__)

_FOLDER = Path(__file__).parents[1] / "demo"
_TARGET = "the harbour toll"


def _own_settings() -> "Settings":
    """Fiction stays out of a team's database."""
    from rumorwatch.settings import AlertSettings, ConsoleSettings, PostgresSettings, load_settings

    settings = load_settings(default_home="rumorwatch-demo")
    mark = settings.home / "demo.mark"
    if (settings.home / "postgres").exists() and not mark.exists():
        settings = settings.model_copy(update={"home": settings.folder("demo")})
    else:
        settings.folder("logs")
        mark.touch()
    console = ConsoleSettings(host=settings.console.host, port=settings.console.port)
    own = {"postgres": PostgresSettings(), "alerts": AlertSettings(), "console": console}
    return settings.model_copy(update=own)


def _play(pipeline: "Pipeline") -> None:
    from rumorwatch.library.evidence import Source
    from rumorwatch.library.importing import Importer
    from rumorwatch.library.reading import read_source
    from rumorwatch.pipeline.embedded import catch_up
    from rumorwatch.sources.batching import in_batches
    from rumorwatch.sources.files import read_records
    from rumorwatch.store import targets

    for batch in in_batches(read_records(_FOLDER / "posts.jsonl", name="demo"), 8):
        pipeline.process(batch)
    change(pipeline.database, lambda db: targets.add(db, _TARGET, 1_000))
    checks = [entry for _, entry in read_source(Source(str(_FOLDER / "factchecks.csv"))).entries]
    Importer(pipeline.database, pipeline.models, pipeline.matcher).load(checks, threading.Event())
    catch_up(pipeline)


@click.command()
@click.option("--console/--no-console", default=True, help="Serve the console until Ctrl-C.")
def demo(console: bool) -> None:
    """Play a small fictional stream through the models, and show its alerts in the console."""
    from rumorwatch.alerts.rulebook import Rulebook
    from rumorwatch.console.backend import Backend
    from rumorwatch.pipeline.alerting import Alerter
    from rumorwatch.pipeline.embedded import embedded
    from rumorwatch.stack.state import postgres_url
    from rumorwatch.store import alerts
    from rumorwatch_models.folder import FOR_TARGETS

    settings = _own_settings()
    alerter = Alerter(rulebook := Rulebook(settings), publish=False)
    with (
        postgres_url(settings) as url,
        embedded(settings, url, alerter, *FOR_TARGETS, "verifier") as pipeline,
    ):
        _play(pipeline)
        for kind, text, reason in change(pipeline.database, alerts.listed):
            click.echo(f"{click.style(kind, fg='red', bold=True)}: {printable(text or '')}")
            click.echo(f"  {printable(reason)}\n")
        log.info("The demo's data is in RUMORWATCH_HOME=%s", shlex.quote(str(settings.home)))
        if console:
            backend = Backend(settings, url, pipeline.models, pipeline.matcher, rulebook, False)
            serve(backend, link=True, always=True)
