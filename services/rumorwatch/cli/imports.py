"""`imports`: what has been read, and taking it out again."""

import logging

import click

from rumorwatch.cli.homes import change, change_as_operator, open_alerter, open_store
from rumorwatch.cli.reports import print_table, printable

log = logging.getLogger(__name__)


@click.group()
def imports() -> None:
    """List and remove the files and streams that posts came from."""


@imports.command("list")
def list_imports() -> None:
    """Show each import, with its posts."""
    from rumorwatch.store.imports import listed

    if rows := change_as_operator(lambda db, _: listed(db)):
        print_table(rows, ("name", "posts", "began"))
    else:
        log.info("There is none. Make one: rumorwatch watch SOURCE")


@imports.command()
@click.argument("name")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def remove(name: str, yes: bool) -> None:
    """Remove an import's posts, and the cases and decisions that are only about them."""
    from rumorwatch.inference.choice import nearest_models
    from rumorwatch.inference.local import open_matcher
    from rumorwatch.pipeline.batches import Pipeline
    from rumorwatch.pipeline.removal import remove_import
    from rumorwatch.records import storable
    from rumorwatch.store.audit import COMMAND_LINE
    from rumorwatch.store.imports import find, size

    name = storable(name)
    with open_store() as (settings, database):
        posts = change(database, lambda db: size(db, find(db, name)))
        if not yes:
            question = f"Remove {printable(name)}: {posts:,} posts, with their cases and decisions?"
            click.confirm(question, abort=True, err=True)
        matcher, alerter = open_matcher(settings.models), open_alerter(settings)
        pipeline = Pipeline(database, nearest_models(settings), matcher, alerter)
        removed, kept = remove_import(pipeline, name, COMMAND_LINE)
    note = f" {kept:,} stay, since another import brought them too." if kept else ""
    log.info("Removed %s posts.%s", f"{removed:,}", note)
