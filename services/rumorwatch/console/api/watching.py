"""Targets, topics and rules: what is being watched, and what it shows."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from rumorwatch.console.access import Admin, Moderator
from rumorwatch.console.api import Body, Id, PageNumber
from rumorwatch.console.backend import Served
from rumorwatch.store import audit
from rumorwatch.store import targets as target_rows
from rumorwatch.store.database import Connection
from rumorwatch.store.pages import Page, posts, queue, records, targets, trends
from rumorwatch.targets import RECENT_POSTS, check_targets

router = APIRouter(tags=["watching"])

Side = Literal["against", "favor"]


class NewTarget(Body):
    name: str


class Watched(BaseModel):
    target: targets.Target
    surges: list[queue.Case]
    posts: Page[posts.Post]


class Rule(BaseModel):
    name: str
    kind: str
    on: str
    when: str
    score: str
    mode: str
    is_default: bool


class RuleSet(BaseModel):
    rules: list[Rule]
    budgets: dict[str, int]
    raised_today: dict[str, int]
    problem: str | None
    shadow_alerts: list[records.Shadow]


@router.get("/targets")
def list_targets(backend: Served, page: PageNumber = 1) -> Page[targets.Target]:
    return backend.run(lambda db: targets.listed(db, page))


@router.post("/targets", status_code=204)
def watch_a_target(backend: Served, me: Moderator, body: NewTarget) -> None:
    (name,) = check_targets([body.name.strip()])

    def step(db: Connection) -> None:
        if target_rows.add(db, name, RECENT_POSTS):
            audit.record(db, me.name, "target.added", name=name)

    backend.run(step)


@router.get("/targets/{target_id}")
def read_target(
    backend: Served, target_id: Id, show: Side = "against", page: PageNumber = 1
) -> Watched:
    return backend.run(
        lambda db: Watched(
            target=targets.target(db, target_id),
            surges=queue.cases_of(db, "target", target_id),
            posts=targets.sided(db, target_id, show, page),
        )
    )


@router.delete("/targets/{target_id}", status_code=204)
def stop_watching(backend: Served, me: Admin, target_id: Id) -> None:
    def step(db: Connection) -> None:
        target_rows.remove(db, name := targets.target(db, target_id).name)
        audit.record(db, me.name, "target.removed", name=name)

    backend.run(step)


@router.get("/trends")
def read_trends(backend: Served, topic: str = "", term: str = "") -> trends.Trends | None:
    """Null until there is a post."""
    return backend.run(lambda db: trends.trends(db, topic, term))


@router.get("/rules")
def read_rules(backend: Served) -> RuleSet:
    """The rules in force. `problem` names the line of an edit that was not taken."""
    rules = backend.rulebook()
    return RuleSet(
        rules=[
            Rule(**vars(rule) | {"when": rule.when.source, "score": rule.score.source})
            for rule in rules.by_name.values()
        ],
        budgets=dict(rules.budgets),
        raised_today=backend.run(lambda db: records.raised_today(db, list(rules.budgets))),
        problem=backend.rulebook.problem,
        shadow_alerts=backend.run(records.shadows),
    )
