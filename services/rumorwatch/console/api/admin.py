"""Accounts and channels. A channel's address comes only from the command line."""

from fastapi import APIRouter

from rumorwatch import accounts
from rumorwatch.console.access import Admin, Moderator
from rumorwatch.console.address import console_url
from rumorwatch.console.api import Body
from rumorwatch.console.api.sessions import Secret, Session
from rumorwatch.console.backend import Served
from rumorwatch.delivery.courier import resume, send_test
from rumorwatch.store import channels, users

router = APIRouter(tags=["admin"])


class NewUser(Body):
    name: str
    role: users.Role


class UserChange(Body):
    role: users.Role | None = None
    disabled: bool | None = None


@router.get("/users")
def list_users(backend: Served, _: Admin) -> list[users.User]:
    return backend.run(users.listed)


@router.post("/users", status_code=201)
def add_user(backend: Served, me: Admin, session: Session, body: NewUser) -> Secret:
    """The secret is a link with which they log in once, and choose a password."""
    backend.run(lambda db: accounts.add_user(db, body.name, body.role, me.name))
    return make_a_login_link(backend, me, session, body.name)


@router.patch("/users/{name}", status_code=204)
def change_user(backend: Served, me: Admin, name: str, body: UserChange) -> None:
    """Disabling an account ends its sessions, tokens and links."""
    backend.run(lambda db: accounts.change_user(db, name, body.role, body.disabled, me.name))


@router.post("/users/{name}/link", status_code=201)
def make_a_login_link(backend: Served, me: Admin, _: Session, name: str) -> Secret:
    console = console_url(backend.settings)
    return Secret(secret=backend.run(lambda db: accounts.login_link(db, name, console, me.name)))


@router.get("/channels")
def list_channels(backend: Served, _: Moderator) -> list[channels.ChannelState]:
    return backend.run(channels.states)


@router.post("/channels/{name}/test", status_code=204)
def send_a_test_alert(backend: Served, me: Admin, name: str) -> None:
    backend.run(lambda db: send_test(db, name, me.name))


@router.post("/channels/{name}/resume", status_code=204)
def resume_a_channel(backend: Served, me: Admin, name: str) -> None:
    backend.run(lambda db: resume(db, name, me.name))
