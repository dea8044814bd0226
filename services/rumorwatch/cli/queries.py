"""`sql`: a read-only query, as a table or as CSV."""

import csv
import logging
import sys
from itertools import islice

import click

from rumorwatch.cli.reports import print_table
from rumorwatch.spreadsheets import spreadsheet_safe

log = logging.getLogger(__name__)

_TABLE_ROWS = 1_000


@click.command()
@click.argument("query")
@click.option("--csv", "as_csv", is_flag=True, help="Stream every row as CSV, with a header.")
@click.option("--raw", is_flag=True, help="With --csv: add no apostrophe before =, +, - and @.")
def sql(query: str, as_csv: bool, raw: bool) -> None:
    """Run a read-only QUERY on this home's database.

    The views are labeled_posts, conversations, targets, target_stances, claims, claim_posts,
    claim_hours, claim_evidence, evidence, alerts, shadow_alerts, decisions, decided_posts,
    training_labels, audit_log and dead_letters.
    """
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
        print_table(islice(rows, _TABLE_ROWS), names)
        if next(rows, None):
            log.warning("Only the first %d rows are shown. --csv gives them all.", _TABLE_ROWS)
