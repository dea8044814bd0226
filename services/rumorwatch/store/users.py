"""Accounts, the passes that they are known by, and attempts to log in."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from rumorwatch.store.database import Connection, records

Role = Literal["viewer", "moderator", "admin"]
PassKind = Literal["session", "token", "link"]

_USER = "name, role::text, disabled, password IS NOT NULL AS has_password"


@dataclass(frozen=True)
class User:
    name: str
    role: Role
    disabled: bool
    has_password: bool


@dataclass
class Token:
    id: int
    owner: str
    label: str
    created_at: datetime


def lock(db: Connection) -> None:
    db.execute("SELECT pg_advisory_xact_lock(hashtext('rumorwatch users'))")


def listed(db: Connection) -> list[User]:
    return records(db, User, f"SELECT {_USER} FROM store.users ORDER BY name")


def find(db: Connection, name: str) -> User | None:
    found = records(db, User, f"SELECT {_USER} FROM store.users WHERE name = %s", [name])
    return found[0] if found else None


def add(db: Connection, name: str, role: Role) -> bool:
    query = "INSERT INTO store.users (name, role) VALUES (%s, %s) ON CONFLICT DO NOTHING"
    return bool(db.execute(query, [name, role]).rowcount)


def update(db: Connection, name: str, role: Role, disabled: bool) -> None:
    query = "UPDATE store.users SET role = %s, disabled = %s WHERE name = %s"
    db.execute(query, [role, disabled, name])


def password_of(db: Connection, name: str) -> str | None:
    query = "SELECT password FROM store.users WHERE name = %s AND NOT disabled"
    return next((hashed for (hashed,) in db.execute(query, [name])), None)


def set_password(db: Connection, name: str, hashed: str) -> None:
    db.execute("UPDATE store.users SET password = %s WHERE name = %s", [hashed, name])


def add_pass(
    db: Connection, digest: bytes, kind: PassKind, owner: str, label: str, life: timedelta | None
) -> int:
    db.execute("DELETE FROM store.passes WHERE owner = %s AND expires_at < now()", [owner])
    query = """INSERT INTO store.passes (digest, kind, owner, label, expires_at)
               VALUES (%s, %s, %s, %s, now() + %s::interval) RETURNING id"""
    return int(db.execute(query, [digest, kind, owner, label, life]).fetchall()[0][0])


def holder(db: Connection, digest: bytes, kind: PassKind) -> User | None:
    query = f"""SELECT {_USER} FROM store.passes JOIN store.users ON name = owner
                WHERE (digest, kind) = (%s, %s) AND NOT disabled
                  AND coalesce(expires_at > now(), true)"""
    return next(iter(records(db, User, query, [digest, kind])), None)


def is_fresh_from_link(db: Connection, digest: bytes) -> bool:
    query = """SELECT FROM store.passes
               WHERE (digest, label) = (%s, 'link') AND created_at > now() - interval '1 hour'"""
    return bool(db.execute(query, [digest]).fetchall())


def end_pass(db: Connection, digest: bytes) -> bool:
    return bool(db.execute("DELETE FROM store.passes WHERE digest = %s", [digest]).rowcount)


def end_passes(db: Connection, owner: str, *kinds: PassKind) -> None:
    db.execute("DELETE FROM store.passes WHERE owner = %s AND kind = ANY(%s)", [owner, list(kinds)])


def tokens(db: Connection, owner: str | None) -> list[Token]:
    query = """SELECT id, owner, label, created_at FROM store.passes
               WHERE kind = 'token' AND owner = coalesce(%s, owner) ORDER BY id"""
    return records(db, Token, query, [owner])


def end_token(db: Connection, number: int, owner: str | None) -> bool:
    query = """DELETE FROM store.passes
               WHERE id = %s AND kind = 'token' AND owner = coalesce(%s, owner)"""
    return bool(db.execute(query, [number, owner]).rowcount)


def attempts(db: Connection, name: bytes, address: str, window: timedelta) -> tuple[int, ...]:
    """The recent ones for this name from this address, for this name, and from this address."""
    db.execute("DELETE FROM store.login_attempts WHERE at < now() - %s", [window])
    query = """SELECT count(*) FILTER (WHERE name = %(name)s AND address = %(address)s),
                      count(*) FILTER (WHERE name = %(name)s),
                      count(*) FILTER (WHERE address = %(address)s) FROM store.login_attempts"""
    return db.execute(query, {"name": name, "address": address}).fetchall()[0]


def add_attempt(db: Connection, name: bytes, address: str) -> None:
    db.execute("INSERT INTO store.login_attempts VALUES (%s, %s)", [name, address])


def clear_attempts(db: Connection, name: bytes, address: str) -> None:
    db.execute("DELETE FROM store.login_attempts WHERE (name, address) = (%s, %s)", [name, address])
