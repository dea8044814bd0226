"""The web application: its routes, the headers on every answer, and what errors look like."""

from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import psycopg
from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rumorwatch.accounts import LoginError, TooManyAttemptsError
from rumorwatch.console import pages
from rumorwatch.console.access import identify
from rumorwatch.console.api import (
    admin,
    cases,
    claims,
    intake,
    models,
    posts,
    records,
    sessions,
    watching,
)
from rumorwatch.console.backend import Backend
from rumorwatch.console.rendering import compile_templates, render
from rumorwatch.errors import (
    ConflictError,
    NotFoundError,
    UnavailableError,
    UserError,
)
from rumorwatch_models.errors import ModelError

_MOST_BYTES = 100_000
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}
# A kind of error comes before any that it is a case of.
_STATUSES: dict[type[Exception], int] = {
    LoginError: 401,
    NotFoundError: 404,
    ConflictError: 409,
    TooManyAttemptsError: 429,
    UserError: 400,
    UnavailableError: 503,
    ModelError: 503,
}


class _Guard:
    """Bounds a request's size, and sets the security headers."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                kept = "no-cache" if scope["path"].startswith("/static/") else "no-store"
                MutableHeaders(scope=message).update(_HEADERS | {"cache-control": kept})
            await send(message)

        headers, app = Headers(scope=scope), self._app
        most = intake.MOST_BYTES if scope["path"] == "/api/posts" else _MOST_BYTES
        if "transfer-encoding" in headers:
            app = JSONResponse({"error": "Send a Content-Length."}, 411)
        elif int(headers.get("content-length", 0)) > most:
            app = JSONResponse({"error": f"The body is over the limit of {most:,} bytes."}, 413)
        await app(scope, receive, with_headers)


def _explain(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, RequestValidationError):
        # The values are left out, since one may be a password.
        faults = (
            f"{'.'.join(map(str, e['loc'][1:])) or 'body'}: {e['msg']}" for e in error.errors()
        )
        return 422, "; ".join(faults).encode(errors="replace").decode()[:1_000]
    if isinstance(error, psycopg.DataError | UnicodeError):
        return 422, "A value holds a NUL character or is not valid text."
    return next(status for kind, status in _STATUSES.items() if isinstance(error, kind)), str(error)


def _answer(request: Request, error: Exception) -> Response:
    status, message = _explain(error)
    if request.url.path.startswith("/api/"):
        headers = {401: {"www-authenticate": "Bearer"}, 429: {"retry-after": "900"}}.get(status)
        return JSONResponse({"error": message}, status, headers)
    if status == 401:
        wanted = f"{request.url.path}?{request.url.query}".removesuffix("?")
        return RedirectResponse(f"/login?{urlencode({'next': wanted})}", 303)
    return render(request, "error", status, message=message)


def create_app(backend: Backend) -> FastAPI:
    app = FastAPI(
        title="Rumorwatch",
        version=version("rumorwatch"),
        description='An error is `{"error": "…"}`, with 409 where someone else acted first.',
        # The usual documentation pages load their scripts from a CDN.
        openapi_url=None,
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.backend, logged_in = backend, [Depends(identify)]
    refusals: dict[int | str, dict[str, Any]] = {"4XX": {"description": '{"error": "…"}'}}
    for part in (cases, claims, posts, intake, watching, models, records, sessions, admin):
        app.include_router(part.router, prefix="/api", dependencies=logged_in, responses=refusals)
    app.include_router(sessions.entrance, prefix="/api", responses=refusals)
    app.include_router(pages.router, dependencies=logged_in)
    app.include_router(pages.entrance)
    app.get("/api/openapi.json", dependencies=logged_in, include_in_schema=False)(app.openapi)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    others = (
        HTTPException,
        RequestValidationError,
        psycopg.DataError,
        UnicodeError,
    )
    for kind in (*_STATUSES, *others):
        app.add_exception_handler(kind, _answer)
    app.add_middleware(_Guard)
    compile_templates()
    return app
