"""The pages. Each shows what a read of the API returns."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from rumorwatch import accounts
from rumorwatch.console.access import Admin, Moderator, Viewer
from rumorwatch.console.api import (
    Id,
    PageNumber,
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
from rumorwatch.console.backend import Backend, Served
from rumorwatch.console.rendering import render
from rumorwatch.delivery.channels import PAGERS
from rumorwatch.store import channels
from rumorwatch.store.pages import posts as post_pages
from rumorwatch.store.pages import queue
from rumorwatch.store.pages import targets as target_pages
from rumorwatch.store.pages.records import progress
from rumorwatch_models.adaptation.domains import FEWEST_POSTS

entrance = APIRouter(include_in_schema=False)
router = APIRouter(include_in_schema=False)

_PLACES = {
    "claim": "/claims/{ref}",
    "post": "/posts/{ref}",
    "conversation": "/conversations/{ref}?show=abusive",
    "target": "/targets/{ref}?case={id}",
}


def _history(backend: Backend, case: queue.Case | None) -> list[queue.Decision]:
    return backend.run(lambda db: queue.decisions(db, case.id)) if case else []


@entrance.get("/login")
def login(request: Request) -> Response:
    return render(request, "login")


@router.get("/")
def the_queue(
    request: Request, backend: Served, me: Viewer, filters: Annotated[queue.Filters, Query()]
) -> Response:
    return render(
        request,
        "queue",
        cases=cases.list_cases(backend, me, filters),
        filters=filters,
        counts=backend.run(lambda db: queue.counts(db, me.name)),
        progress=backend.run(progress),
        kinds=backend.rulebook().budgets,
        imports=intake.list_imports(backend),
        problem=backend.rulebook.problem,
    )


@router.get("/next")
def the_next_case(backend: Served, me: Viewer) -> Response:
    """The riskiest that nobody else has, and that nobody is investigating."""
    waiting = cases.list_cases(backend, me, queue.Filters()).items
    free = (case for case in waiting if case.status == "open" and case.taken_by in (None, me.name))
    return RedirectResponse(next((f"/cases/{case.id}" for case in free), "/"), 303)


@router.get("/cases/{case_id}")
def a_case(request: Request, backend: Served, case_id: Id) -> Response:
    found = cases.read_case(backend, case_id)
    if found.case.subject == "target" and found.case.text is None:
        return render(request, "case", case=found.case, history=found.decisions)
    return RedirectResponse(_PLACES[found.case.subject].format(**dict(found.case)), 303)


@router.get("/claims")
def the_claims(
    request: Request, backend: Served, q: Annotated[str, Query(max_length=2_000)] = ""
) -> Response:
    return render(request, "claims", claims=claims.find_claims(backend, q), q=q.strip())


@router.get("/claims/{claim_id}")
def a_claim(request: Request, backend: Served, claim_id: Id, page: PageNumber = 1) -> Response:
    found = claims.read_claim(backend, claim_id)
    if found.claim.id != claim_id:
        return RedirectResponse(f"/claims/{found.claim.id}", 303)
    members, history = (
        claims.list_claim_posts(backend, claim_id, page),
        _history(backend, found.case),
    )
    return render(request, "claim", **dict(found), members=members, history=history)


@router.get("/conversations/{number}")
def a_conversation(
    request: Request,
    backend: Served,
    number: Id,
    show: post_pages.Shown = "all",
    page: PageNumber = 1,
) -> Response:
    found = posts.read_conversation(backend, number, show, page)
    root = found.conversation.root
    return render(
        request,
        "conversation",
        **dict(found),
        root=backend.run(lambda db: post_pages.post(db, root)) if root else None,
        show=show,
        history=_history(backend, found.case),
    )


@router.get("/posts/{number}")
def a_post(request: Request, backend: Served, number: Id) -> Response:
    found = posts.read_post(backend, number)
    before = backend.run(lambda db: post_pages.context(db, number))
    return render(
        request, "post", **dict(found), before=before, history=_history(backend, found.case)
    )


@router.get("/targets")
def the_targets(request: Request, backend: Served, page: PageNumber = 1) -> Response:
    return render(request, "targets", targets=watching.list_targets(backend, page))


@router.get("/targets/{target_id}")
def a_target(
    request: Request,
    backend: Served,
    target_id: Id,
    show: watching.Side = "against",
    page: PageNumber = 1,
    case: Id | None = None,
) -> Response:
    found = watching.read_target(backend, target_id, show, page)
    shown = cases.read_case(backend, case).case if case else next(iter(found.surges), None)
    shown = shown if shown and (shown.subject, shown.ref) == ("target", target_id) else None
    return render(
        request, "target", **dict(found), case=shown, show=show, history=_history(backend, shown)
    )


@router.get("/targets/{target_id}/queue")
def worth_labelling(request: Request, backend: Served, target_id: Id) -> Response:
    found = models.list_posts_worth_labelling(backend, target_id)
    target = backend.run(lambda db: target_pages.target(db, target_id))
    return render(request, "labelling", target=target, posts=found, fewest=FEWEST_POSTS)


@router.get("/models")
def the_models(request: Request, backend: Served, page: PageNumber = 1) -> Response:
    return render(request, "models", **dict(models.read_models(backend, page)), fewest=FEWEST_POSTS)


@router.get("/topics")
def the_topics(request: Request, backend: Served, topic: str = "", term: str = "") -> Response:
    found = watching.read_trends(backend, topic, term)
    return render(request, "topics", trends=found, chosen=topic or term)


@router.get("/rules")
def the_rules(request: Request, backend: Served) -> Response:
    return render(
        request, "rules", **dict(watching.read_rules(backend)), file=backend.rulebook.path
    )


@router.get("/audit")
def the_audit_log(
    request: Request,
    backend: Served,
    me: Moderator,
    actor: str = "",
    case: Id | None = None,
    page: PageNumber = 1,
) -> Response:
    entries = records.read_audit_log(backend, me, actor, case, page)
    return render(request, "audit", entries=entries, actor=actor, case=case)


@router.get("/setup")
def the_setup(request: Request, backend: Served, _: Moderator) -> Response:
    states = backend.run(channels.states)
    return render(request, "setup", channels=states, pagers=PAGERS, progress=backend.run(progress))


@router.get("/users")
def the_users(request: Request, backend: Served, me: Admin) -> Response:
    return render(request, "users", users=admin.list_users(backend, me), roles=accounts.ROLES)


@router.get("/account")
def my_account(request: Request, backend: Served, me: Viewer) -> Response:
    return render(
        request,
        "account",
        tokens=sessions.list_tokens(backend, me),
        needs_old=backend.run(
            lambda db: accounts.needs_old_password(db, me.user, me.session or "")
        ),
        shortest=accounts.SHORTEST_PASSWORD,
    )
