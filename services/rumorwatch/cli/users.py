"""`users`: the console's accounts and API tokens."""

import logging
from typing import TYPE_CHECKING

import click

from rumorwatch.cli.homes import change_as_operator
from rumorwatch.cli.reports import print_table

if TYPE_CHECKING:
    from rumorwatch.store.database import Connection
    from rumorwatch.store.users import Role

log = logging.getLogger(__name__)

_ROLE = click.Choice(["viewer", "moderator", "admin"])


def _print_link(name: str, role: "Role | None") -> None:
    """With a role, of a new account."""
    from rumorwatch import accounts
    from rumorwatch.console.address import console_url
    from rumorwatch.settings import load_settings

    def step(db: "Connection", actor: str) -> str:
        if role:
            accounts.add_user(db, name, role, actor)
        return accounts.login_link(db, name, console_url(load_settings()), actor)

    made = change_as_operator(step)
    log.info("With this link, %s can log in once within a day, and choose a password:", name)
    click.echo(made)


@click.group()
def users() -> None:
    """Manage the console's accounts and API tokens."""


@users.command()
@click.argument("name")
@click.option("--role", type=_ROLE, default="moderator")
def add(name: str, role: "Role") -> None:
    """Make an account, and print its login link."""
    _print_link(name, role)


@users.command()
@click.argument("name")
def link(name: str) -> None:
    """Print a new login link, as for a lost password."""
    _print_link(name, None)


@users.command("set")
@click.argument("name")
@click.option("--role", type=_ROLE)
@click.option(
    "--disable/--enable", "disabled", default=None, help="Disabling ends its sessions and tokens."
)
def set_user(name: str, role: "Role | None", disabled: bool | None) -> None:
    """Change an account's role, or disable it."""
    from rumorwatch.accounts import change_user

    if role is None and disabled is None:
        raise click.UsageError("Give --role, --disable or --enable.")
    change_as_operator(lambda db, actor: change_user(db, name, role, disabled, actor))
    log.info("Changed %s.", name)


@users.command("list")
def list_users() -> None:
    """Show each account, with its API tokens."""
    from rumorwatch.store.users import listed, tokens

    known, held = change_as_operator(lambda db, _: (listed(db), tokens(db, None)))
    rows = [
        (
            *(user.name, user.role),
            "disabled" if user.disabled else "active" if user.has_password else "no password yet",
            ", ".join(f"{token.id} ({token.label})" for token in held if token.owner == user.name),
        )
        for user in known
    ]
    if rows:
        print_table(rows, ("name", "role", "state", "tokens"))
    else:
        log.info("There is no account. Add one: rumorwatch users add NAME --role admin")


@users.command()
@click.argument("name")
@click.option("--label", default="command line", help="What it is for.")
def token(name: str, label: str) -> None:
    """Print a new API token, which has NAME's role."""
    from rumorwatch.accounts import add_token

    number, secret = change_as_operator(lambda db, actor: add_token(db, name, label, actor))
    click.echo(secret)
    log.info("It is shown only now. To end it: rumorwatch users revoke %d", number)


@users.command()
@click.argument("number", type=click.IntRange(1, 2**62))
def revoke(number: int) -> None:
    """End the API token of this NUMBER."""
    from rumorwatch.accounts import revoke_token

    change_as_operator(lambda db, actor: revoke_token(db, number, None, actor))
    log.info("Revoked token %d.", number)
