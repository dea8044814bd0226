"""`factchecks`: the library of fact-checks and trusted documents."""

import logging
import re
import threading
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rumorwatch.cli.homes import change, open_alerter, open_store
from rumorwatch.cli.reports import Summary, print_table, printable
from rumorwatch.errors import BadRecordError, UserError

if TYPE_CHECKING:
    from rumorwatch.library.evidence import Evidence, Source
    from rumorwatch.store.database import Connection

log = logging.getLogger(__name__)

_UNITS = {"m": "minutes", "h": "hours", "d": "days"}


def _interval(_: object, __: object, text: str | None) -> timedelta | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"([1-9]\d{0,3})([mhd])", text)):
        raise click.BadParameter("write it as 30m, 6h or 1d")
    return timedelta(**{_UNITS[found[2]]: int(found[1])})


def parse_source(address: str, link: str | None = None, day: str | None = None) -> "Source":
    from rumorwatch.library.evidence import Source
    from rumorwatch.library.factchecks import read_day, read_link

    try:
        source = Source(address.strip(), read_link(link), read_day("--date", day))
        source.name  # noqa: B018
    except (BadRecordError, ValueError) as error:
        raise UserError(f"{error}.") from None
    # A worker that imports it again has another working folder.
    return (
        source
        if source.is_url or address == "-"
        else replace(source, address=str(Path(address).absolute()))
    )


def read_library(source: "Source", summary: Summary) -> list[tuple[int, "Evidence"]]:
    from rumorwatch.library.reading import read_source

    contents = read_source(source)
    summary.refuse(contents.letters)
    summary.counts.update({"repeated": contents.repeated} if contents.repeated else {})
    return contents.entries


def _remark_on(entries: list["Evidence"]) -> None:
    from collections import Counter

    unknown = Counter(e.rating_text for e in entries if e.rating_text and not e.rating)
    if unknown:
        shown = ", ".join(repr(printable(words[:40])) for words, _ in unknown.most_common(3))
        log.info(
            "%d have a rating that is not known, and give no verdict: %s.", unknown.total(), shown
        )
    if unrated := sum(not (entry.rating_text or entry.is_passage) for entry in entries):
        log.info("%d have no `rating`, and give no verdict.", unrated)
    if undated := sum(entry.published is None for entry in entries):
        log.info("%d have no `date`, and are taken to be of today.", undated)


@click.group()
def factchecks() -> None:
    """Manage the library of fact-checks and trusted documents that claims are checked against."""


@factchecks.command("import")
@click.argument("source")
@click.option(
    "--every", callback=_interval, metavar="30m|6h|1d", help="Import it again on a schedule."
)
@click.option("--link", metavar="URL", help="Where a document is published.")
@click.option("--date", "day", metavar="YYYY-MM-DD", help="When a document was written.")
@click.option(
    "--wait/--no-wait", default=True, help="Check the claims now, or leave it to the workers."
)
def import_source(
    source: str, every: timedelta | None, link: str | None, day: str | None, wait: bool
) -> None:
    """Add the fact-checks in SOURCE, a file or a URL, and replace those that it corrects.

    It may be ClaimReview (JSON-LD, a feed or a page), an answer of Google's Fact Check API, CSV or
    JSON Lines. A .txt or .md file is a trusted document.
    """
    from rumorwatch.inference.choice import nearest_models
    from rumorwatch.inference.local import open_matcher
    from rumorwatch.library.importing import Importer
    from rumorwatch.pipeline.checking import Checker
    from rumorwatch.store import feeds

    if every and source == "-":
        raise click.BadParameter("standard input cannot be read again", param_hint="--every")
    origin, summary = parse_source(source, link, day), Summary("No fact-check could be used.")
    entries = [entry for _, entry in read_library(origin, summary)]
    if (link or day) and not all(entry.is_passage for entry in entries):
        raise UserError("--link and --date are for documents. Fact-checks have fields for them.")
    with open_store() as (settings, database):
        database.check()
        models, matcher = nearest_models(settings, "encoder"), open_matcher(settings.models)
        summary.counts.update(Importer(database, models, matcher).load(entries, threading.Event()))
        summary.close()
        _remark_on(entries)
        if every:
            change(database, lambda db: feeds.schedule(db, origin, every))
            log.info("Workers and `watch` will import it again on that schedule, while they run.")
        if wait:
            Checker(database, models, matcher, open_alerter(settings)).finish()


@factchecks.command("list")
def list_sources() -> None:
    """Show each source, with what it holds and its schedule."""
    from rumorwatch.store import feeds

    with open_store() as (_, database), database.transaction() as db:
        rows = feeds.summaries(db)
    if rows:
        names = ("source", "fact-checks", "unrated", "passages", "every", "last problem")
        print_table(rows, names)
    else:
        log.info("The library is empty. Add to it: rumorwatch factchecks import FILE")


@factchecks.command()
@click.argument("source")
def remove(source: str) -> None:
    """Delete what came from SOURCE, with the verdicts that rest on it, and end its schedule."""
    from rumorwatch.pipeline.labelling import chunks
    from rumorwatch.store import evidence, feeds

    with open_store() as (settings, database):
        database.check()
        alerter = open_alerter(settings)

        def withdraw(ids: Sequence[int], db: "Connection") -> None:
            alerter.review_claims(db, evidence.delete(db, ids))

        with database.transaction() as db:
            known = {row[0] for row in feeds.summaries(db)}
            if (name := source if source in known else parse_source(source).name) not in known:
                raise UserError("Nothing came from that source. See `rumorwatch factchecks list`.")
            feeds.unschedule(db, name)
            evidence.forget_rulings(db, name)
            held = list(evidence.from_source(db, name))
        # In small steps, since each holds up the grouping of posts.
        for some in chunks(held, 512):
            change(database, partial(withdraw, some))
    log.info("Removed %s.", printable(name))
