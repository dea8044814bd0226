"""Who may use the console: accounts, passwords, one-time links, sessions and API tokens."""

import hashlib
import re
import secrets
import threading
from datetime import timedelta
from functools import cache
from typing import get_args

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from rumorwatch.errors import NotFoundError, UserError
from rumorwatch.store import audit, users
from rumorwatch.store.database import Connection, Database
from rumorwatch.store.users import PassKind, Role, User

ROLES: tuple[Role, ...] = get_args(Role)
SESSION_LIFE, ATTEMPT_WINDOW = timedelta(days=7), timedelta(minutes=15)
SHORTEST_PASSWORD = 12

_LIVES: dict[PassKind, timedelta] = {"session": SESSION_LIFE, "link": timedelta(hours=24)}
# For a name from one address, for a name, and from an address.
_MOST_ATTEMPTS = (5, 25, 50)
_HASHER = PasswordHasher()
# A hash takes 64 MB, so a flood of logins must not run many at once.
_hashing = threading.Semaphore(2)


class LoginError(UserError):
    pass


class TooManyAttemptsError(UserError):
    pass


def digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def _issue(db: Connection, kind: PassKind, owner: str, label: str) -> tuple[int, str]:
    secret = ("rw_" if kind == "token" else "") + secrets.token_urlsafe(32)
    return users.add_pass(db, digest(secret), kind, owner, label, _LIVES.get(kind)), secret


def _named(db: Connection, name: str) -> User:
    if not (user := users.find(db, name)):
        raise NotFoundError(f"There is no account called {name!r}.")
    return user


def _active(db: Connection, name: str) -> User:
    if (user := _named(db, name)).disabled:
        raise UserError(f"The account {name} is disabled.")
    return user


def add_user(db: Connection, name: str, role: Role, actor: str) -> None:
    if not re.fullmatch(r"[a-z0-9][a-z0-9._@+-]{0,63}", name):
        raise UserError("A name has up to 64 small letters, digits and . _ @ + -, and no space.")
    if not users.add(db, name, role):
        raise UserError(f"There is already an account called {name}.")
    audit.record(db, actor, "user.added", name=name, role=role)


def change_user(
    db: Connection, name: str, role: Role | None, disabled: bool | None, actor: str
) -> None:
    users.lock(db)
    user = _named(db, name)
    role, disabled = role or user.role, user.disabled if disabled is None else disabled
    users.update(db, name, role, disabled)
    if user.role == "admin" and not any(
        u.role == "admin" and not u.disabled for u in users.listed(db)
    ):
        raise UserError(f"{name} is the only admin. Make another first.")
    if disabled:
        users.end_passes(db, name, "session", "token", "link")
    audit.record(db, actor, "user.changed", name=name, role=role, disabled=disabled)


def login_link(db: Connection, name: str, console: str, actor: str) -> str:
    """It replaces any earlier one. The code follows a #, so no server or proxy logs it."""
    users.end_passes(db, _active(db, name).name, "link")
    audit.record(db, actor, "user.link_made", name=name)
    return f"{console}/login#{_issue(db, 'link', name, '')[1]}"


def first_link(db: Connection, console: str, always: bool = False) -> str | None:
    """A way in for an admin, until one has set a password."""
    users.lock(db)
    known = users.listed(db)
    admins = [user for user in known if user.role == "admin" and not user.disabled]
    if not always and any(admin.has_password for admin in admins):
        return None
    if admins:
        return login_link(db, admins[0].name, console, audit.SYSTEM)
    name = f"admin{len(known)}" if users.find(db, "admin") else "admin"
    add_user(db, name, "admin", audit.SYSTEM)
    return login_link(db, name, console, audit.SYSTEM)


def log_in_by_link(db: Connection, code: str) -> str:
    """Returns a session's secret."""
    user = users.holder(db, digest(code), "link")
    if not user or not users.end_pass(db, digest(code)):
        raise LoginError(
            "This link has been used or has expired. An admin can make another, and so can "
            "`rumorwatch users link NAME`."
        )
    audit.record(db, user.name, "user.logged_in", by="link")
    return _issue(db, "session", user.name, "link")[1]


@cache
def _decoy() -> str:
    return _HASHER.hash(secrets.token_hex())


def _verify(database: Database, name: str, password: str, address: str) -> None:
    """The attempt is counted first, so that many at once gain nothing."""
    with database.transaction() as db:
        users.lock(db)
        made = users.attempts(db, digest(name), address, ATTEMPT_WINDOW)
        if any(count >= most for count, most in zip(made, _MOST_ATTEMPTS, strict=True)):
            raise TooManyAttemptsError("Too many failed attempts. Try again in 15 minutes.")
        users.add_attempt(db, digest(name), address)
        hashed = users.password_of(db, name)
    try:
        with _hashing:  # An unknown name takes as long as a known one.
            _HASHER.verify(hashed or _decoy(), password)
    except VerificationError:
        raise LoginError("The name or the password is wrong.") from None
    with database.transaction() as db:
        users.clear_attempts(db, digest(name), address)


def log_in(database: Database, name: str, password: str, address: str) -> str:
    """Returns a session's secret."""
    _verify(database, name := name.strip().lower(), password, address)
    with database.transaction() as db:
        audit.record(db, name, "user.logged_in", by="password")
        return _issue(db, "session", name, "password")[1]


def needs_old_password(db: Connection, user: User, session: str) -> bool:
    """Not of someone who has just come in by a link, which is how a lost one is replaced."""
    return user.has_password and not users.is_fresh_from_link(db, digest(session))


def set_password(
    database: Database, user: User, session: str, old: str, new: str, address: str
) -> str:
    """Ends every session of the account, and returns the secret of a new one."""
    if len(new) < SHORTEST_PASSWORD or len(set(new)) < 5 or new.lower() == user.name:
        raise UserError(f"A password needs {SHORTEST_PASSWORD} characters, five of them different.")
    with database.transaction() as db:
        needs_old = needs_old_password(db, user, session)
    if needs_old:
        try:
            _verify(database, user.name, old, address)
        except LoginError:
            raise UserError("The current password is wrong.") from None
    with _hashing:
        hashed = _HASHER.hash(new)
    with database.transaction() as db:
        users.set_password(db, user.name, hashed)
        users.end_passes(db, user.name, "session", "link")
        audit.record(db, user.name, "user.password_set")
        return _issue(db, "session", user.name, "password")[1]


def add_token(db: Connection, owner: str, label: str, actor: str) -> tuple[int, str]:
    """Its id and its secret. It has its owner's role."""
    number, secret = _issue(db, "token", _active(db, owner).name, label)
    audit.record(db, actor, "token.added", token=number, owner=owner)
    return number, secret


def revoke_token(db: Connection, number: int, owner: str | None, actor: str) -> None:
    """With no `owner`, anyone's."""
    if not users.end_token(db, number, owner):
        raise NotFoundError(f"There is no token {number}.")
    audit.record(db, actor, "token.revoked", token=number)
