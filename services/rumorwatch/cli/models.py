"""`adapt` and `models`: adapting the models, and managing their versions."""

import logging
import os
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rumorwatch.cli.homes import change, change_as_operator, open_alerter, open_store
from rumorwatch.cli.reports import FILE, Summary, print_table, printable
from rumorwatch.errors import UserError

if TYPE_CHECKING:
    from rumorwatch.store.database import Connection
    from rumorwatch.store.versions import Active
    from rumorwatch_models.adaptation.reports import Report

log = logging.getLogger(__name__)


def _print_report(report: "Report") -> None:
    verdict = "learned" if report.passed else "not learned"
    click.echo(printable(f"{report.subject}: {verdict} ({report.why}). {report.note}".strip()))
    for source in report.sources:
        if source.use not in ("chosen", "too far"):
            click.echo(printable(f"  {source.name}: {source.rows:,} labels, {source.use}"))
    for score in report.scores:
        figures = f"{score.active:.1f} to {score.candidate:.1f} on {score.rows:,}"
        click.echo(printable(f"  {score.test}: {figures}{'' if score.passed else ', worse'}"))


def _adapt_once(again: bool, scheduled: bool) -> None:
    # A round keeps to one core, and leaves the rest to the stream.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    from rumorwatch.adaptation.rounds import run_round
    from rumorwatch.inference.choice import nearest_models
    from rumorwatch.inference.local import model_folder
    from rumorwatch.pipeline.rereading import Rereader

    with open_store() as (settings, database):
        models = nearest_models(settings)
        reader = Rereader(database, models, open_alerter(settings))
        if not scheduled:  # Whatever schedules rounds has a reader of its own at work.
            reader.finish()
        ending = run_round(database.url, models, model_folder(settings.models), again)
        for report in ending.reports:
            _print_report(report)
        if not scheduled:
            reader.finish()
        if ending.outcome or not scheduled:
            log.info("%s", ending.said)


@click.command()
@click.option("--once", is_flag=True, help="Run one round, on all that is pending, and stop.")
@click.option("--again", is_flag=True, help="With --once: also study what is not new.")
@click.option("--scheduled", is_flag=True, hidden=True)
def adapt(once: bool, again: bool, scheduled: bool) -> None:
    """Learn new targets, events and labels, and promote the result if it passes its tests.

    `up`, a `console` with no Triton and `watch -` do this by themselves.
    """
    if once:
        return _adapt_once(again, scheduled)
    if again:
        raise click.UsageError("--again needs --once.")
    from rumorwatch.adaptation.schedule import adapting
    from rumorwatch.pipeline.retries import patiently

    with open_store() as (settings, database), suppress(KeyboardInterrupt):
        patiently(database.check, threading.Event())
        log.info("Looking for something new every %g minutes.", settings.adapt.minutes)
        with adapting(settings, at_once=True):
            threading.Event().wait()
    return None


@click.group()
def models() -> None:
    """Manage the model versions, and the labelled files that they learn from."""


def _base() -> str:
    from rumorwatch.inference.choice import nearest_models
    from rumorwatch.settings import load_settings
    from rumorwatch.stack.state import with_local_servers

    return nearest_models(with_local_servers(load_settings())).pin().base


def _switch(step: Callable[["Connection", str, str], "Active"]) -> None:
    base = _base()
    now = change_as_operator(lambda db, actor: step(db, actor, base))
    log.info("Version %s is active%s.", now.version, ", and pinned" if now.pinned else "")


@models.command("list")
def list_models() -> None:
    """Show the versions that can be used, and how many stored posts each has labelled."""
    from rumorwatch.store import labels
    from rumorwatch.store.pages.models import usable

    base = _base()
    with open_store() as (_, database):
        found, posts = change(database, lambda db: (usable(db, base), labels.by_version(db)))
    rows = [
        (
            each.version,
            "active, pinned" if each.pinned else "active" if each.active else "",
            f"{each.created_at:%Y-%m-%d %H:%M}" if each.created_at else "",
            f"{posts.pop(each.version, 0):,}",
            ", ".join(each.adapted) or "nothing: it is the base",
        )
        for each in found
    ]
    rows += [(version, "gone", "", f"{count:,}", "") for version, count in posts.items()]
    print_table(rows, ("version", "state", "made", "posts", "adapted to"))


@models.command()
@click.argument("version", required=False)
def rollback(version: str | None) -> None:
    """Go back to the version before the active one, or to VERSION, which may be `base`."""
    from rumorwatch.adaptation.switching import roll_back

    _switch(lambda db, actor, base: roll_back(db, actor, base, version))
    log.info("A later round may learn the same again. `rumorwatch models pin` prevents that.")


@models.command()
@click.argument("version", required=False)
def pin(version: str | None) -> None:
    """Keep the active version, or VERSION, and run no round until `unpin`."""
    from rumorwatch.adaptation.switching import set_pin

    _switch(lambda db, actor, base: set_pin(db, actor, base, True, version))


@models.command()
def unpin() -> None:
    """Let rounds run again."""
    from rumorwatch.adaptation.switching import set_pin

    _switch(lambda db, actor, base: set_pin(db, actor, base, False))


@models.command()
def relabel() -> None:
    """Label every stored post by the active version. Corrections and decisions stand."""
    from rumorwatch.inference.choice import nearest_models
    from rumorwatch.inference.local import open_matcher
    from rumorwatch.pipeline.batches import Pipeline
    from rumorwatch.pipeline.relabelling import relabel_posts
    from rumorwatch.pipeline.rereading import Rereader

    with open_store() as (settings, database):
        database.check()
        served, alerter = nearest_models(settings), open_alerter(settings)
        pipeline = Pipeline(database, served, open_matcher(settings.models), alerter)
        version, posts = relabel_posts(pipeline)
        Rereader(database, served, alerter).finish()
    log.info("%s posts relabelled. All are at version %s.", f"{posts:,}", version)


@models.command()
@click.argument("repository", type=click.Path(file_okay=False, path_type=Path))
def export(repository: Path) -> None:
    """Write the models into the model REPOSITORY of a Triton server of your own."""
    from rumorwatch.inference.local import model_folder
    from rumorwatch.inference.repository import write_repository
    from rumorwatch.settings import load_settings

    write_repository(model_folder(load_settings().models), repository)
    log.info("Written to %s. Triton's Python must be able to import rumorwatch.", repository)


@models.group()
def sources() -> None:
    """Manage the labelled files that adaptation learns from."""


@sources.command("add")
@click.argument("file", type=FILE)
@click.option("--name", help="A source of the same name is replaced.  [default: the file's name]")
def add_source(file: Path, name: str | None) -> None:
    """Add a labelled FILE: CSV, TSV or JSON.

    Each row has `text`, and `rumor`, `abuse`, or `stance` with a `target` or a `root`.
    """
    from rumorwatch.adaptation.label_files import read_examples
    from rumorwatch.library.evidence import Source
    from rumorwatch.library.fetching import texts
    from rumorwatch.records import storable
    from rumorwatch.store import audit, examples
    from rumorwatch_models.adaptation.domains import FEWEST_POSTS

    summary, source = Summary("No row could be used."), Source(str(file))
    found, letters = read_examples(source.name, "".join(texts(source)))
    summary.refuse(letters)
    summary.counts["labels"] = len(found)
    summary.close()
    if not found:
        raise UserError(f"{source.name} holds no label.")
    counts = Counter(each.target for each in found if each.target)
    if small := [target for target, n in counts.items() if n < FEWEST_POSTS]:
        log.warning(
            "%d targets, such as %r, have under %d labels. Those count only once the target is "
            "watched and has as many posts.",
            *(len(small), small[0], FEWEST_POSTS),
        )
    called = storable(name or Path(source.name).name)[:200]

    def step(db: "Connection", actor: str) -> bool:
        audit.record(db, actor, "source.added", name=called, labels=len(found))
        return examples.replace_file(db, called, found)

    verb = "Replaced" if change_as_operator(step) else "Added"
    log.info(
        "%s %s. The next round learns from it: rumorwatch adapt --once", verb, printable(called)
    )


@sources.command("list")
def list_sources() -> None:
    """Show each file, with its labels on each task."""
    from rumorwatch.store import examples

    if rows := change_as_operator(lambda db, _: examples.files(db)):
        print_table(rows, ("name", "task", "labels", "added"))
    else:
        log.info("There is no file. Add one: rumorwatch models sources add FILE")


@sources.command("remove")
@click.argument("name")
def remove_source(name: str) -> None:
    """Remove a file. The next round retrains without it."""
    from rumorwatch.records import storable
    from rumorwatch.store import audit, examples

    def step(db: "Connection", actor: str) -> None:
        if not examples.remove_file(db, storable(name)):
            raise UserError(f"There is no source {name!r}. See `rumorwatch models sources list`.")
        audit.record(db, actor, "source.removed", name=name)

    change_as_operator(step)
    log.info("Removed %s.", printable(name))
