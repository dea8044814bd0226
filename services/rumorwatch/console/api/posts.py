"""Posts and conversations: reading them, correcting labels, and reporting to a platform."""

from contextlib import suppress

from fastapi import APIRouter
from pydantic import BaseModel, Field

from rumorwatch.console.access import Moderator
from rumorwatch.console.api import Body, Id, PageNumber
from rumorwatch.console.backend import Served
from rumorwatch.delivery.reports import can_take
from rumorwatch.errors import UnavailableError
from rumorwatch.moderation import corrections, reporting
from rumorwatch.pipeline.labelling import mark_words
from rumorwatch.store import channels
from rumorwatch.store.database import Connection
from rumorwatch.store.pages import Page, posts, queue

router = APIRouter(tags=["posts"])


class Correction(Body):
    label: corrections.Label
    value: str = Field(description=str(corrections.VALUES))
    target: Id | None = None


class NewReport(Body):
    channel: str
    abuse: bool = Field(False, description="Else it is reported as misleading.")
    comment: str = Field("", max_length=800)


class ReportNumber(BaseModel):
    number: str


class Detail(BaseModel):
    post: posts.Post
    case: queue.Case | None
    targets: list[posts.Toward]
    reports: list[posts.Filed]
    can_report_to: list[str]
    words: list[tuple[str, str]] | None = Field(
        None, description="Each as `topic` or `discourse`. Null while the models are down."
    )


class Thread(BaseModel):
    conversation: posts.Conversation
    case: queue.Case | None
    posts: Page[posts.Post]


@router.get("/posts/{number}")
def read_post(backend: Served, number: Id) -> Detail:
    def read(db: Connection) -> Detail:
        post, filed = posts.post(db, number), posts.reports(db, number)
        fitting = [c.name for c in channels.states(db) if can_take(c.type, post.platform, post.uri)]
        return Detail(
            post=post,
            case=next(iter(queue.cases_of(db, "post", number)), None),
            targets=posts.toward(db, number),
            reports=filed,
            can_report_to=[name for name in fitting if all(f.channel != name for f in filed)],
        )

    detail = backend.run(read)
    with suppress(UnavailableError):
        backend.models.pin()
        post = detail.post
        detail.words = mark_words(backend.models, post.text, post.topic, post.discourse)
    return detail


@router.post("/posts/{number}/labels")
def correct_a_label(backend: Served, me: Moderator, number: Id, body: Correction) -> posts.Post:
    def step(db: Connection) -> posts.Post:
        change = (body.label, body.value, body.target, me.name)
        corrections.correct(db, backend.pipeline, number, *change)
        return posts.post(db, number)

    return backend.run(step)


@router.post("/posts/{number}/reports", status_code=201)
def report_a_post(backend: Served, me: Moderator, number: Id, body: NewReport) -> ReportNumber:
    """Files it with the team's Mastodon server or Ozone service."""
    with backend.database() as database:
        filed = reporting.report(database, number, body.channel, body.comment, body.abuse, me.name)
    return ReportNumber(number=filed)


@router.get("/conversations/{number}")
def read_conversation(
    backend: Served, number: Id, show: posts.Shown = "all", page: PageNumber = 1
) -> Thread:
    """With `all`, the posts come in the order of their tree, each with its depth."""

    def read(db: Connection) -> Thread:
        talk = posts.conversation(db, number)
        case = next(iter(queue.cases_of(db, "conversation", number)), None)
        return Thread(conversation=talk, case=case, posts=posts.thread(db, talk, show, page))

    return backend.run(read)
