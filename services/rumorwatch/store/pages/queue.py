"""The queue of cases, and the history of one."""

import re
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from rumorwatch.alerts.cases import Severity
from rumorwatch.alerts.subjects import Subject
from rumorwatch.errors import NotFoundError
from rumorwatch.store.database import Connection, records
from rumorwatch.store.pages import Page, window

_SIZE = 50
_STATUSES = {
    "open": "status IN ('open', 'investigating')",
    "mine": "status IN ('open', 'investigating') AND taken_by = %(me)s",
    "investigating": "status = 'investigating'",
    "closed": "status = 'closed'",
    "all": "status <> 'merged'",
}
_SOURCE = "id = ANY(ARRAY(SELECT case_id FROM store.case_sources WHERE source = store.source({})))"
_FILTERS = {
    "kind": """EXISTS (SELECT FROM store.alerts
                       WHERE (case_id, kind) = (c.id, %(kind)s) AND NOT folded OFFSET 0)""",
    "severity": """EXISTS (SELECT FROM store.alerts WHERE case_id = c.id AND NOT folded
                           AND severity >= %(severity)s::store.severity OFFSET 0)""",
    "author": _SOURCE.format("'author', %(author)s"),
    "server": _SOURCE.format("'server', %(server)s"),
    "imported": """EXISTS (SELECT FROM store.case_posts k JOIN store.imported USING (post)
                           WHERE case_id = c.id AND import = (
                               SELECT id FROM store.imports WHERE name = %(imported)s) OFFSET 0)""",
    "q": "searched LIKE ALL(ARRAY(SELECT lower(unnest(%(words)s::text[]))))",
}
_ORDERS = {"risk": "score DESC, id", "newest": "id DESC"}
_CASES = """
    SELECT id, subject, ref, status, decision, reopened, taken_by, version, score,
           size, reach, opened_at, began_at, last_at, left(text, 2000) AS text, post, platform,
           author, url, verdict, (SELECT max(number) FROM store.posts) AS last_post, (
               SELECT coalesce(json_agg(a ORDER BY holds DESC, score DESC), '[]')
               FROM store.alerts a WHERE case_id = c.id AND NOT folded) AS alerts
    FROM store.case_subjects c"""


class Filters(BaseModel, str_strip_whitespace=True, str_max_length=300):
    status: Literal["open", "mine", "investigating", "closed", "all"] = "open"
    kind: str = ""
    severity: Severity | Literal[""] = Field("", description="This or higher.")
    author: str = Field("", description="Of any post that the case is about.")
    server: str = ""
    imported: str = Field("", max_length=600, description="The import of any such post.")
    q: str = Field("", description="Words that its text must all hold.")
    order: Literal["risk", "newest"] = "risk"
    page: int = Field(1, ge=1, le=1_000_000)

    def sql(self, me: str) -> tuple[str, dict[str, Any]]:
        """A query for the ids of all that match, in order, and its values."""
        given = self.model_dump()
        where = [_STATUSES[self.status], *(sql for name, sql in _FILTERS.items() if given[name])]
        words = ["%" + re.sub(r"[\\%_]", r"\\\g<0>", word) + "%" for word in self.q.split()]
        query = f"SELECT id FROM store.cases c WHERE {' AND '.join(where)} ORDER BY {self.order_by}"
        return query, given | {"me": me, "words": words}

    @property
    def order_by(self) -> str:
        return _ORDERS[self.order]


class Alert(BaseModel):
    id: int
    kind: str
    rule: str
    reason: str
    score: float
    severity: Severity
    holds: bool = Field(description="Whether a rule of its kind still fires.")
    raised_at: datetime


class Case(BaseModel):
    id: int
    subject: Subject
    ref: int = Field(description="The id of the claim, post, conversation or target.")
    status: str
    decision: str | None
    reopened: str | None
    taken_by: str | None
    version: int = Field(description="Send it back with a decision.")
    last_post: int | None = Field(description="The newest stored post. Send it back too.")
    score: float
    size: int
    reach: int
    opened_at: datetime
    began_at: datetime
    last_at: datetime
    text: str | None
    post: int | None
    platform: str | None
    author: str | None
    url: str | None
    verdict: str | None
    alerts: list[Alert]


class Decision(BaseModel):
    id: int
    decision: str
    moderator: str
    note: str | None
    decided_at: datetime
    undone_by: str | None
    posts: int
    inherited: int


def cases(db: Connection, filters: Filters, me: str) -> Page[Case]:
    ids, values = filters.sql(me)
    query = f"""{_CASES} WHERE id = ANY(ARRAY({ids} {window(filters.page, _SIZE)}))
                ORDER BY {filters.order_by}"""
    return Page[Case].of(records(db, Case, query, values), filters.page, _SIZE)


def counts(db: Connection, me: str) -> dict[str, int]:
    names = ("open", "mine", "investigating")
    counted = ", ".join(f"count(*) FILTER (WHERE {_STATUSES[name]})" for name in names)
    rows = db.execute(f"SELECT {counted} FROM store.cases WHERE {_STATUSES['open']}", {"me": me})
    return dict(zip(names, rows.fetchall()[0], strict=True))


def case(db: Connection, case_id: int) -> Case:
    """Or the one that it was merged into."""
    home = "(SELECT coalesce(merged_into, id) FROM store.cases WHERE id = %s)"
    if not (found := records(db, Case, f"{_CASES} WHERE id = {home}", [case_id])):
        raise NotFoundError(f"There is no case {case_id}.")
    return found[0]


def cases_of(db: Connection, subject: Subject, ref: int) -> list[Case]:
    """The newest first. Only a target has several."""
    query = f"""{_CASES} WHERE (ref, subject) = (%s, %s) AND merged_into IS NULL
                ORDER BY id DESC LIMIT 20"""
    return records(db, Case, query, [ref, subject])


def decisions(db: Connection, case_id: int) -> list[Decision]:
    query = """SELECT id, decision, moderator, note, decided_at, undone_by, n.*
               FROM store.decisions d, LATERAL (
                   SELECT count(*) AS posts, count(*) FILTER (WHERE inherited) AS inherited
                   FROM store.decided_posts WHERE decision = d.id) n
               WHERE case_id = %s ORDER BY id DESC LIMIT 50"""
    return records(db, Decision, query, [case_id])
