"""`sql`: a read-only query, as a table or as CSV."""

import csv
import logging
import re
import sys
from itertools import islice

import click

from rumorwatch.cli.reports import printable

log = logging.getLogger(__name__)

_TABLE_ROWS = 1_000
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?(e[+-]?\d+)?\Z)(\s*[=+@-]|[\t\r])")


def spreadsheet_safe(cell: str | None) -> str | None:
    """A leading apostrophe keeps a spreadsheet from running a post as a formula."""
    return f"'{cell}" if cell and _FORMULA.match(cell) else cell


@click.command()
@click.argument("query")
@click.option("--csv", "as_csv", is_flag=True, help="Stream every row as CSV, with a header.")
@click.option("--raw", is_flag=True, help="With --csv: add no apostrophe before =, +, - and @.")
def sql(query: str, as_csv: bool, raw: bool) -> None:
    """Run a read-only QUERY on this home's database.

    The views are labeled_posts, conversations, targets, target_stances, claims, claim_posts,
    claim_hours, claim_evidence, evidence, alerts, decisions and dead_letters.
    """
    from tabulate import tabulate

    from rumorwatch.settings import load_settings
    from rumorwatch.stack.state import postgres_url
    from rumorwatch.store.database import connect
    from rumorwatch.store.queries import read_only

    with (
        postgres_url(load_settings()) as url,
        connect(url()) as connection,
        read_only(connection, query) as (names, rows),
    ):
        if as_csv:
            writer = csv.writer(sys.stdout)
            writer.writerow(names)
            writer.writerows(rows if raw else (map(spreadsheet_safe, row) for row in rows))
            return
        shown = [[printable(cell or "") for cell in row] for row in islice(rows, _TABLE_ROWS)]
        click.echo(tabulate(shown, list(map(printable, names)), disable_numparse=True))
        if next(rows, None):
            log.warning("Only the first %d rows are shown. --csv gives them all.", _TABLE_ROWS)
