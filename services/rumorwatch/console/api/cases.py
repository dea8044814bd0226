"""The queue: listing, taking, deciding and undoing."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from rumorwatch.alerts.cases import Decision
from rumorwatch.console.access import Moderator, Viewer
from rumorwatch.console.api import Body, Id
from rumorwatch.console.backend import Served
from rumorwatch.moderation import deciding
from rumorwatch.store.database import Connection
from rumorwatch.store.pages import Page, queue

router = APIRouter(tags=["cases"])


class Seen(Body):
    version: Id = Field(
        description="As last read. If the case has changed since, the answer is 409."
    )


class SeenPosts(Seen):
    last_post: Id | None = Field(None, description="As last read. Later posts only inherit.")


class SeenCase(SeenPosts):
    id: Id


class Ruling(Body):
    decision: Decision
    note: str = ""


class OneRuling(Ruling, SeenPosts):
    pass


class Rulings(Ruling):
    cases: list[SeenCase] = Field(min_length=1, max_length=200)


class Taking(Body):
    from_whom: str | None = Field(None, description="To take it over, the moderator who has it.")


class History(BaseModel):
    case: queue.Case
    decisions: list[queue.Decision]


@router.get("/cases")
def list_cases(
    backend: Served, me: Viewer, filters: Annotated[queue.Filters, Query()]
) -> Page[queue.Case]:
    """The queue. A case is one claim, post, conversation or surge, with its alerts."""
    return backend.run(lambda db: queue.cases(db, filters, me.name))


@router.get("/events", response_class=StreamingResponse)
async def follow_the_queue(backend: Served) -> StreamingResponse:
    """Server-sent events: `changed` whenever the queue has."""
    headers = {"x-accel-buffering": "no"}
    return StreamingResponse(backend.changes.events(), 200, headers, "text/event-stream")


@router.get("/cases/{case_id}")
def read_case(backend: Served, case_id: Id) -> History:
    def read(db: Connection) -> History:
        case = queue.case(db, case_id)
        return History(case=case, decisions=queue.decisions(db, case.id))

    return backend.run(read)


@router.post("/cases/{case_id}/take")
def take(backend: Served, me: Moderator, case_id: Id, body: Taking | None = None) -> History:
    backend.run(lambda db: deciding.take(db, case_id, me.name, body.from_whom if body else None))
    return read_case(backend, case_id)


@router.post("/cases/{case_id}/release")
def release(backend: Served, me: Moderator, case_id: Id) -> History:
    backend.run(lambda db: deciding.release(db, case_id, me.name))
    return read_case(backend, case_id)


@router.post("/cases/{case_id}/decide")
def decide(backend: Served, me: Moderator, case_id: Id, body: OneRuling) -> History:
    """`harmless` dismisses the case, and `investigating` keeps it in the queue."""
    ruling = (body.version, body.decision, body.note, me.name, body.last_post)
    backend.run(lambda db: deciding.decide(db, case_id, *ruling))
    return read_case(backend, case_id)


@router.post("/cases/{case_id}/undo")
def undo(backend: Served, me: Moderator, case_id: Id, body: Seen) -> History:
    """Ends the decision, and puts the case back in the queue."""
    backend.run(lambda db: deciding.undo(db, case_id, body.version, me.name))
    return read_case(backend, case_id)


@router.post("/cases/decide")
def decide_many(backend: Served, me: Moderator, body: Rulings) -> list[queue.Case]:
    """All of them or, if any has changed or is taken, none."""

    def step(db: Connection) -> list[queue.Case]:
        seen, ruling = {case.id: case for case in body.cases}, (body.decision, body.note, me.name)
        for case in seen.values():
            deciding.decide(db, case.id, case.version, *ruling, case.last_post)
        return [queue.case(db, case_id) for case_id in seen]

    return backend.run(step)
