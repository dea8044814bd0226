"""`targets`: the watch list."""

import logging
from typing import TYPE_CHECKING

import click

from rumorwatch.cli.homes import change, open_alerter, open_store
from rumorwatch.cli.reports import printable
from rumorwatch.errors import UserError

if TYPE_CHECKING:
    from rumorwatch.store.database import Database

log = logging.getLogger(__name__)


def _show(database: "Database") -> None:
    from tabulate import tabulate

    from rumorwatch.store.targets import summaries

    with database.transaction() as db:
        rows = [(printable(name), *counts) for name, *counts in summaries(db)]
    if rows:
        click.echo(tabulate(rows, ("target", "favor", "against", "waiting"), disable_numparse=[0]))
    else:
        log.info('No target is watched. Add one: rumorwatch targets add "the mayor"')


@click.group()
def targets() -> None:
    """Manage the watch list. Every post is favor, against or none toward each target."""


@targets.command()
@click.argument("name")
@click.option(
    "--recent",
    type=click.IntRange(0, 2**62),
    default=None,
    help="How many of the newest stored posts to label too.  [default: 100000]",
)
@click.option("--wait/--no-wait", default=True, help="Label those now, or leave it to the workers.")
def add(name: str, recent: int | None, wait: bool) -> None:
    """Watch NAME: a person, a thing, a cause or a statement. Quote it if it has spaces."""
    from rumorwatch.inference.choice import nearest_models
    from rumorwatch.pipeline.rereading import Rereader
    from rumorwatch.store import targets as target_rows
    from rumorwatch.targets import RECENT_POSTS, check_targets
    from rumorwatch_models.folder import FOR_TARGETS

    check_targets([name])
    with open_store() as (settings, database):
        models = nearest_models(settings, "encoder", *FOR_TARGETS)
        recent = RECENT_POSTS if recent is None else recent
        is_new = change(database, lambda db: target_rows.add(db, name, recent))
        log.info("%s %s.", "Watching" if is_new else "Already watching", printable(name))
        if wait:
            Rereader(database, models, open_alerter(settings)).finish()
        _show(database)


@targets.command("list")
def list_targets() -> None:
    """Show each target, with how many stored posts take each side."""
    with open_store() as (_, database):
        _show(database)


@targets.command()
@click.argument("name")
def remove(name: str) -> None:
    """Stop watching NAME, and drop the stances toward it. The posts stay."""
    from rumorwatch.store import targets as target_rows
    from rumorwatch.targets import check_targets

    check_targets([name])
    with open_store() as (_, database):
        if not change(database, lambda db: target_rows.remove(db, name)):
            raise UserError(f"{name!r} is not watched. See `rumorwatch targets list`.")
    log.info("Removed %s.", printable(name))
