"""Model versions, the rounds that made them, and the posts worth labelling."""

from datetime import datetime

from pydantic import BaseModel, Field

from rumorwatch.store import versions
from rumorwatch.store.database import Connection, records
from rumorwatch.store.pages import Page, posts, window
from rumorwatch_models.adaptation.reports import Report

_ROUNDS, _SHOWN = 5, 10
_UNLABELLED = """store.label_queue q WHERE q.target = t.id AND NOT EXISTS (
    SELECT FROM store.corrections c WHERE (c.post, c.label, c.target) = (q.post, 'target', t.id))"""


class Version(BaseModel):
    version: str
    created_at: datetime | None = Field(None, description="Null for the base model.")
    adapted: list[str] = []
    active: bool
    pinned: bool


class Round(BaseModel):
    id: int
    started_at: datetime
    ended_at: datetime | None
    outcome: str
    active: str = Field(description="The version that it started from.")
    promoted: str | None
    reports: list[Report]
    error: str | None


class Queue(BaseModel):
    id: int
    name: str
    waiting: int
    labelled: int


def usable(db: Connection, base: str) -> list[Version]:
    """The newest first, and the base model last."""
    query = """SELECT model_version AS version, created_at, adapted, active, pinned
               FROM model_versions WHERE base = %s AND NOT pruned ORDER BY created_at DESC"""
    version, pinned = versions.active(db, base)
    last = Version(version=base, active=version == base, pinned=pinned and version == base)
    return [*records(db, Version, query, [base]), last]


def rounds(db: Connection, page: int) -> Page[Round]:
    query = f"SELECT * FROM adaptation_rounds ORDER BY id DESC {window(page, _ROUNDS)}"
    return Page[Round].of(records(db, Round, query), page, _ROUNDS)


def queues(db: Connection) -> list[Queue]:
    query = f"""SELECT id, name, (SELECT count(*) FROM {_UNLABELLED}) AS waiting,
                       (SELECT count(*) FROM store.corrections WHERE target = t.id) AS labelled
                FROM store.targets t ORDER BY labelled, id DESC"""
    return [queue for queue in records(db, Queue, query) if queue.waiting]


def worth_labelling(db: Connection, target: int) -> list[posts.Post]:
    query = f"""SELECT post FROM store.targets t, LATERAL (SELECT * FROM {_UNLABELLED}) q
                WHERE t.id = %s ORDER BY place LIMIT {_SHOWN}"""
    return posts.by_numbers(db, [post for (post,) in db.execute(query, [target])])
