"""Model versions, adaptation rounds, and the posts worth labelling."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from rumorwatch.adaptation.switching import roll_back, set_pin
from rumorwatch.console.access import Admin
from rumorwatch.console.api import Body, Id, PageNumber
from rumorwatch.console.backend import Served
from rumorwatch.store.database import Connection
from rumorwatch.store.pages import Page, models, posts, targets

router = APIRouter(tags=["models"])


class Choice(Body):
    version: str = Field(description="As listed, or `base`.")


class Overview(BaseModel):
    versions: list[models.Version]
    queues: list[models.Queue] = Field(description="The targets that have posts worth labelling.")
    rounds: Page[models.Round]


@router.get("/models")
def read_models(backend: Served, page: PageNumber = 1) -> Overview:
    base = backend.base()
    return backend.run(
        lambda db: Overview(
            versions=models.usable(db, base),
            queues=models.queues(db),
            rounds=models.rounds(db, page),
        )
    )


@router.post("/models/rollback", status_code=204)
def use_a_version(backend: Served, me: Admin, body: Choice) -> None:
    base = backend.base()
    backend.run(lambda db: roll_back(db, me.name, base, body.version))


@router.post("/models/pin", status_code=204)
def pin_a_version(backend: Served, me: Admin, body: Choice) -> None:
    base = backend.base()
    backend.run(lambda db: set_pin(db, me.name, base, True, body.version))


@router.delete("/models/pin", status_code=204)
def unpin(backend: Served, me: Admin) -> None:
    base = backend.base()
    backend.run(lambda db: set_pin(db, me.name, base, False))


@router.get("/targets/{target_id}/queue")
def list_posts_worth_labelling(backend: Served, target_id: Id) -> list[posts.Post]:
    """The next few. Each leaves the queue once its `target` label is set."""

    def read(db: Connection) -> list[posts.Post]:
        return models.worth_labelling(db, targets.target(db, target_id).id)

    return backend.run(read)
