"""Logging in and out, and a person's own password and tokens."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from pydantic import BaseModel, Field

from rumorwatch import accounts
from rumorwatch.console.access import Caller, Viewer, refuse_other_sites, set_session
from rumorwatch.console.api import Body, Id
from rumorwatch.console.backend import Served
from rumorwatch.store import users

# The only routes that need no login.
entrance = APIRouter(tags=["access"], dependencies=[Depends(refuse_other_sites)])
router = APIRouter(tags=["access"])


class Login(Body):
    name: str
    password: str


class Link(Body):
    code: str


class Passwords(Body):
    old: str = ""
    new: str


class NewToken(Body):
    label: str = Field(min_length=1, max_length=100)


class Secret(BaseModel):
    id: int | None = None
    secret: str = Field(description="It is shown only now.")


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


async def _session(me: Viewer) -> str:
    if not me.session:
        raise HTTPException(403, "An API token cannot do this. Log in to the console.")
    return me.session


Session = Annotated[str, Depends(_session)]


def _whose(me: Caller) -> str | None:
    return None if me.may("admin") else me.name


@entrance.post("/session", status_code=204)
def log_in(backend: Served, request: Request, response: Response, body: Login) -> None:
    with backend.database() as database:
        secret = accounts.log_in(database, body.name, body.password, _address(request))
    set_session(request, response, backend, secret)


@entrance.post("/session/link", status_code=204)
def log_in_by_link(backend: Served, request: Request, response: Response, body: Link) -> None:
    secret = backend.run(lambda db: accounts.log_in_by_link(db, body.code))
    set_session(request, response, backend, secret)


@router.delete("/session", status_code=204)
def log_out(backend: Served, request: Request, response: Response, session: Session) -> None:
    backend.run(lambda db: users.end_pass(db, accounts.digest(session)))
    set_session(request, response, backend, None)


@router.get("/me")
def read_my_account(me: Viewer) -> users.User:
    return me.user


@router.put("/me/password", status_code=204)
def set_my_password(
    backend: Served,
    request: Request,
    response: Response,
    me: Viewer,
    session: Session,
    body: Passwords,
) -> None:
    """Ends the account's other sessions."""
    with backend.database() as database:
        secret = accounts.set_password(
            database, me.user, session, body.old, body.new, _address(request)
        )
    set_session(request, response, backend, secret)


@router.get("/tokens")
def list_tokens(backend: Served, me: Viewer) -> list[users.Token]:
    """An admin sees everyone's."""
    return backend.run(lambda db: users.tokens(db, _whose(me)))


@router.post("/tokens", status_code=201)
def add_token(backend: Served, me: Viewer, _: Session, body: NewToken) -> Secret:
    number, secret = backend.run(lambda db: accounts.add_token(db, me.name, body.label, me.name))
    return Secret(id=number, secret=secret)


@router.delete("/tokens/{number}", status_code=204)
def revoke_token(backend: Served, me: Viewer, number: Id) -> None:
    backend.run(lambda db: accounts.revoke_token(db, number, _whose(me), me.name))
