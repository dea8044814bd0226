"""`channels`: where alerts, decisions and reports go."""

import logging
import sys
from typing import TYPE_CHECKING

import click

from rumorwatch.cli.homes import change, change_as_operator, delivering, open_alerter, open_store
from rumorwatch.cli.reports import print_table
from rumorwatch.errors import UserError

if TYPE_CHECKING:
    from rumorwatch.alerts.cases import Severity
    from rumorwatch.delivery.channels import ChannelType
    from rumorwatch.store.database import Connection

log = logging.getLogger(__name__)

# What each type needs besides its URL, and whether that is secret.
_ASKED: dict[str, dict[str, tuple[str, bool]]] = {
    "webhook": {},
    "slack": {},
    "discord": {},
    "mastodon": {"token": ("Access token, with read:search and write:reports", True)},
    "ozone": {
        "account": ("Handle of the account that reports", False),
        "password": ("Its app password", True),
        "labeler": ("DID of the labeler", False),
    },
}


def _ask(question: str, secret: bool) -> str:
    """Asking keeps a secret out of the shell's history. A pipe gives a line for each."""
    if sys.stdin.isatty():
        return str(click.prompt(question, hide_input=secret, err=True)).strip()
    if not (answer := sys.stdin.readline().strip()):
        raise UserError(f"Standard input lacks a line: {question}.")
    return answer


@click.group()
def channels() -> None:
    """Manage where alerts and decisions are sent, and where moderators file reports."""


@channels.command()
@click.argument("kind_of_channel", metavar="TYPE", type=click.Choice(list(_ASKED)))
@click.argument("name")
@click.argument("url", required=False)
@click.option("--kind", "kinds", multiple=True, help="Only alerts of this kind. May be repeated.")
@click.option(
    "--severity",
    type=click.Choice(["low", "medium", "high", "critical"]),
    default="low",
    help="Only alerts of at least this severity.",
)
@click.option(
    "--cap",
    type=click.IntRange(1, 1_000_000),
    help="Alerts an hour, beyond which it gets a digest.  [default: 20, or 600 for a webhook]",
)
@click.option("--internal", is_flag=True, help="Allow plain HTTP, and a private network.")
def add(
    kind_of_channel: "ChannelType",
    name: str,
    url: str | None,
    kinds: tuple[str, ...],
    severity: "Severity",
    cap: int | None,
    internal: bool,
) -> None:
    """Add a channel of a TYPE: webhook, slack, discord, mastodon or ozone.

    It asks for the URL if none is given. A webhook's signing secret is printed once.
    """
    from rumorwatch.delivery.channels import Channel, check_channel, signing_secret
    from rumorwatch.store import audit
    from rumorwatch.store import channels as channel_rows

    url = url or _ask("URL", secret=kind_of_channel in ("slack", "discord"))
    secrets = {key: _ask(*question) for key, question in _ASKED[kind_of_channel].items()}
    if is_webhook := kind_of_channel == "webhook":
        secrets["signing"] = signing_secret()
    cap = cap or (600 if is_webhook else 20)
    channel = Channel(name, kind_of_channel, url, secrets, internal, list(kinds), severity, cap)
    check_channel(channel)

    def step(db: "Connection") -> None:
        channel_rows.add(db, channel)
        audit.record(db, audit.COMMAND_LINE, "channel.added", channel=name, type=channel.type)

    with open_store() as (settings, database):
        known = open_alerter(settings).rules().budgets
        if unknown := [kind for kind in kinds if kind not in known]:
            raise UserError(f"There is no kind {unknown[0]!r}, only {', '.join(known)}.")
        change(database, step)
    if is_webhook:
        log.info("Its signing secret, which is shown only now:")
        click.echo(secrets["signing"])
    if _ASKED[kind_of_channel]:
        log.info("Added %s. A post's page in the console now offers to report it there.", name)
    else:
        log.info("Added %s. Try it: rumorwatch channels test %s", name, name)


@channels.command("list")
def list_channels() -> None:
    """Show each channel, with what waits for it and its last error."""
    from rumorwatch.store.channels import states

    with open_store() as (_, database):
        rows = [
            (
                *(c.name, c.type, ", ".join(c.kinds) or "all", c.severity, c.cap),
                *(
                    c.waiting + c.for_digest,
                    c.refused,
                    "Stopped. " * c.stopped + (c.last_error or ""),
                ),
            )
            for c in change(database, states)
        ]
    if rows:
        print_table(
            rows, ("channel", "type", "kinds", "from", "cap", "waiting", "refused", "problem")
        )
    else:
        log.info("There is no channel. Add one: rumorwatch channels add slack team")


@channels.command()
@click.argument("name")
def test(name: str) -> None:
    """Send a test alert to NAME, after whatever waits for it."""
    from rumorwatch.delivery.courier import await_delivery, send_test
    from rumorwatch.store import audit
    from rumorwatch.store.channels import states

    with open_store() as (settings, database):
        change(database, lambda db: send_test(db, name, audit.COMMAND_LINE))
        with delivering(settings, database.url):
            await_delivery(database)
        (state,) = (each for each in change(database, states) if each.name == name)
    if state.last_error or state.waiting:
        raise UserError(
            f"{name} has not taken it. {state.last_error or 'Other messages are ahead.'}"
        )
    log.info("%s took the test alert.", name)


@channels.command()
@click.argument("name")
def resume(name: str) -> None:
    """Try NAME again now, with the messages that it refused."""
    from rumorwatch.delivery import courier

    change_as_operator(lambda db, actor: courier.resume(db, name, actor))
    log.info("Resumed %s. Its messages go out while a worker or the console runs.", name)


@channels.command()
@click.argument("name")
def remove(name: str) -> None:
    """Delete NAME, with the messages that wait for it."""
    from rumorwatch.store import audit
    from rumorwatch.store import channels as channel_rows

    def step(db: "Connection", actor: str) -> None:
        channel_rows.remove(db, channel_rows.named(db, name).id)
        audit.record(db, actor, "channel.removed", channel=name)

    change_as_operator(step)
    log.info("Removed %s.", name)
