"""`rules`: showing, checking and backtesting the rules that raise alerts."""

import logging
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rumorwatch.cli.homes import open_store
from rumorwatch.cli.reports import print_json, print_table
from rumorwatch.errors import UserError

if TYPE_CHECKING:
    from rumorwatch.alerts.cases import Case
    from rumorwatch.alerts.rules import Rules

log = logging.getLogger(__name__)

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _read(file: Path | None) -> "Rules":
    """The file as it is now, and not the last good version of it."""
    from rumorwatch.alerts.rulebook import rules_file
    from rumorwatch.alerts.rulefile import parse_rules, read_bytes
    from rumorwatch.settings import load_settings

    file = file or rules_file(load_settings())
    if not file.exists():
        log.info("These are the defaults. Add to them, or change them, in %s", file)
    return parse_rules(read_bytes(file) if file.exists() else b"", str(file))


def _outcome(cases: list["Case"], at: datetime) -> str | None:
    return next((case.decision or case.status for case in cases if case.spans(at)), None)


@click.group()
def rules() -> None:
    """Manage the rules that raise alerts. They are in rules.toml in the home."""


@rules.command("list")
def list_rules() -> None:
    """Show each rule, with its kind's daily budget."""
    found = _read(None)
    rows = [
        (r.name, r.kind, found.budgets[r.kind], r.mode, " ".join(r.when.source.split()))
        for r in found.by_name.values()
    ]
    print_table(rows, ("rule", "kind", "budget", "mode", "when"))


@rules.command()
def defaults() -> None:
    """Print the default rules, as a file to start from."""
    from rumorwatch.alerts.rulefile import DEFAULTS

    click.echo(DEFAULTS, nl=False)


@rules.command()
@click.argument("file", type=_FILE, required=False)
def check(file: Path | None) -> None:
    """Name the first fault in FILE, or in this home's rules."""
    modes = Counter(rule.mode for rule in _read(file).by_name.values())
    log.info("The rules are sound: %s.", ", ".join(f"{n} {mode}" for mode, n in modes.items()))


@rules.command()
@click.argument("names", metavar="[RULE]...", nargs=-1)
@click.option("--file", type=_FILE, help="Try the rules of this file, and not the home's.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON line an alert.")
def backtest(names: tuple[str, ...], file: Path | None, as_json: bool) -> None:
    """Show what each RULE would have raised on the stored posts. Nothing is changed.

    With none named, all that are live or in shadow are tried together.
    """
    from rumorwatch.alerts.backtest import admit, firings
    from rumorwatch.alerts.subjects import FACTS
    from rumorwatch.store import cases, facts

    known = _read(file)
    if unknown := [name for name in names if name not in known.by_name]:
        raise UserError(f"There is no rule {unknown[0]!r}, only {', '.join(known.by_name)}.")
    tried = [r for r in known.by_name.values() if (r.name in names if names else r.mode != "off")]
    found, held_by = [], defaultdict(list)
    with open_store() as (_, database), database.transaction() as db:
        for subject in FACTS:
            if own := [rule for rule in tried if rule.on == subject]:
                found += (fired := list(firings(own, facts.history(db, subject))))
                for case in cases.find(db, subject, {firing.ref for firing in fired}):
                    held_by[subject, case.ref].append(case)
    raised, held = admit(known, found)
    rows = [
        {
            "at": f"{firing.at:%Y-%m-%dT%H:%M:%SZ}",
            "rule": firing.hit.rule.name,
            "score": firing.hit.score,
            "subject": firing.subject,
            "id": firing.ref,
            "case": _outcome(held_by[firing.subject, firing.ref], firing.at),
            "text": firing.text if as_json else " ".join(firing.text.split())[:70],
        }
        | ({"kind": firing.hit.rule.kind, "reason": firing.hit.reason} if as_json else {})
        for firing in raised
    ]
    if as_json:
        for row in rows:
            print_json(row)
    elif rows:
        print_table((row.values() for row in rows), list(rows[0]))
    by_outcome = Counter(row["case"] or "with no case now" for row in rows)
    told = "".join(f", {count:,} {outcome}" for outcome, count in by_outcome.most_common())
    log.info(
        "%s alerts%s. The budgets would have held back %s more.",
        f"{len(rows):,}",
        told,
        f"{held:,}",
    )
