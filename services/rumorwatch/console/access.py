"""Who is asking, whether their role allows it, and whether the request is really theirs."""

import hmac
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from rumorwatch.accounts import ROLES, SESSION_LIFE, LoginError, digest
from rumorwatch.console.backend import Backend, Served
from rumorwatch.errors import UnavailableError
from rumorwatch.store import users
from rumorwatch.store.users import PassKind, Role, User

_BEARER = HTTPBearer(auto_error=False, description="From the account page, or `users token`.")


@dataclass(frozen=True)
class Caller:
    user: User
    # None for an API token.
    session: str | None

    @property
    def name(self) -> str:
        return self.user.name

    @property
    def csrf(self) -> str:
        return hmac.new((self.session or "").encode(), b"csrf", "sha256").hexdigest()

    def may(self, role: Role) -> bool:
        return ROLES.index(self.user.role) >= ROLES.index(role)


def _cookie(request: Request) -> str:
    """Browsers share cookies between ports, and the demo may run beside a team's console."""
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"rumorwatch{port if port.isascii() and port.isdigit() else ''}"


def set_session(request: Request, response: Response, backend: Backend, secret: str | None) -> None:
    secure = (backend.settings.console.url or request.url.scheme).startswith("https")
    seconds = int(SESSION_LIFE.total_seconds()) if secret else 0
    name = _cookie(request)
    response.set_cookie(name, secret or "", seconds, secure=secure, httponly=True, samesite="lax")


def refuse_other_sites(request: Request) -> None:
    """Another site's page cannot send JSON here, and a browser says where a page is from."""
    is_json = request.headers.get("content-type", "").startswith("application/json")
    if not is_json or request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        raise HTTPException(403, "Log in from the console's own page.")


def _holder(backend: Backend, secret: str, kind: PassKind) -> User | None:
    with suppress(UnavailableError):  # The connection may be from before a restart of Postgres.
        return backend.run(lambda db: users.holder(db, digest(secret), kind))
    return backend.run(lambda db: users.holder(db, digest(secret), kind))


def identify(
    request: Request,
    backend: Served,
    token: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)],
) -> Caller:
    session = None if token else request.cookies.get(_cookie(request))
    secret = token.credentials if token else session
    if not (user := _holder(backend, secret, "token" if token else "session") if secret else None):
        raise LoginError("Log in, or send a valid API token as `Authorization: Bearer`.")
    caller = request.state.caller = Caller(user, session)
    if session and request.method not in ("GET", "HEAD"):
        sent = request.headers.get("x-csrf-token", "")
        if not hmac.compare_digest(sent.encode(), caller.csrf.encode()):
            raise HTTPException(403, "The CSRF token is missing or old. Load the page again.")
    return caller


Viewer = Annotated[Caller, Depends(identify)]


def _needing(role: Role) -> Callable[[Caller], Coroutine[Any, Any, Caller]]:
    async def check(caller: Viewer) -> Caller:
        if not caller.may(role):
            raise HTTPException(
                403, f"This needs the role {role}, and you are a {caller.user.role}."
            )
        return caller

    return check


Moderator = Annotated[Caller, Depends(_needing("moderator"))]
Admin = Annotated[Caller, Depends(_needing("admin"))]
