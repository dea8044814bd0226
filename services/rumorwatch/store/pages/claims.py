"""A claim, with its evidence, its course over time and its conversations."""

import math
from collections.abc import Sequence
from datetime import date, datetime, timedelta

from pydantic import BaseModel, Field

from rumorwatch.errors import NotFoundError
from rumorwatch.store import merges
from rumorwatch.store.database import Connection, records
from rumorwatch.store.pages import Page, posts, queue
from rumorwatch.store.pages.series import Count, Series, bulk_of, series

_SIZE, _RECENT = 25, 5_000
_CONVERSATIONS, _POSTS_OF_EACH = 3, 8
# Beyond these, the chart of replies is drawn from a sample.
_MOST_ROOTS, _MOST_REPLIES = 1_000, 3_000
_CLAIMS = """
    SELECT v.*, v.claim_id AS id, k.typed, c.id AS case_id, c.decision
    FROM unnest(%s::bigint[]) WITH ORDINALITY AS n (id, place)
    JOIN claims v ON v.claim_id = n.id JOIN store.claims k USING (id)
    LEFT JOIN store.cases c ON (c.ref, c.subject) = (n.id, 'claim') ORDER BY place"""


class Claim(BaseModel):
    id: int
    text: str | None
    text_side: str | None
    typed: bool
    verdict: str | None
    waiting: bool
    risk: float
    risk_rumor: float
    risk_spread: float
    risk_dispute: float
    risk_verdict: float
    rumor: float | None
    posts: int
    authors: int
    speed: int
    asserting: int
    disputing: int
    questioning: int
    replies: int
    backing: int
    doubting: int
    first_seen_at: datetime | None
    last_seen_at: datetime | None
    case_id: int | None
    decision: str | None
    same: bool = Field(False, description="In a search: whether it makes the claim sought.")


class Finding(BaseModel):
    evidence_id: int
    kind: str
    text: str
    title: str
    url: str | None
    publisher: str | None
    rating_text: str | None
    published: date | None
    source: str
    verdict: str | None
    related_only: str | None


class Preview(BaseModel):
    conversation: posts.Conversation
    posts: Page[posts.Post]


class Dossier(BaseModel):
    claim: Claim
    case: queue.Case | None
    evidence: list[Finding]
    spread: Series | None
    crowd: Series | None
    crowd_is_sampled: bool
    conversations: list[Preview]


def by_ids(db: Connection, ids: Sequence[int]) -> list[Claim]:
    return records(db, Claim, _CLAIMS, [list(ids)])


def riskiest(db: Connection) -> list[Claim]:
    """Of the newest claims."""
    query = """SELECT id FROM (SELECT * FROM store.claims ORDER BY id DESC LIMIT %s) c
               WHERE posts > 0
               ORDER BY risk_rumor + risk_spread + risk_dispute + risk_verdict DESC LIMIT 50"""
    return by_ids(db, [claim for (claim,) in db.execute(query, [_RECENT])])


def members(db: Connection, claim: int, page: int) -> Page[posts.Post]:
    query = "SELECT post FROM store.members WHERE claim = %(claim)s ORDER BY at, post"
    return posts.paged(db, query, {"claim": claim}, page, _SIZE)


def _spread(db: Connection, claim: Claim) -> list[Count]:
    if not (claim.first_seen_at and claim.last_seen_at):
        return []
    minutes = max(1, (claim.last_seen_at - claim.first_seen_at) // timedelta(minutes=20_000))
    query = """SELECT date_bin(make_interval(mins => %s), at, 'epoch'), side::text, count(*)
               FROM store.members WHERE claim = %s AND at IS NOT NULL GROUP BY 1, 2"""
    return db.execute(query, [minutes, claim.id]).fetchall()


def _crowd(db: Connection, claim: Claim, roots: int, replies: int) -> list[Count]:
    """From one in so many `roots`, and one in so many of their `replies`."""
    query = """SELECT date_trunc('minute', store.time(r)), store.act(m.side, l.stance),
                      count(*) * %(all)s
               FROM store.members m JOIN store.posts p ON p.number = m.post, LATERAL (
                   SELECT number FROM store.posts
                   WHERE (conversation_id, platform) = (p.conversation_id, p.platform)
                     AND hashint8(number) %% %(replies)s = 0 OFFSET 0) n
               JOIN store.posts r USING (number)
               JOIN store.labels l ON l.post = n.number AND l.stance IS NOT NULL
               WHERE m.claim = %(claim)s AND m.replies > 0 AND hashint8(m.post) %% %(roots)s = 0
                 AND NOT l.is_root AND store.time(r) IS NOT NULL GROUP BY 1, 2"""
    values = {"claim": claim.id, "roots": roots, "replies": replies, "all": roots * replies}
    return db.execute(query, values, prepare=False).fetchall() if claim.replies else []


def _busiest(db: Connection, claim: int) -> list[Preview]:
    query = """SELECT c.number FROM (
                   SELECT post, replies FROM store.members WHERE claim = %s AND replies > 0
                   ORDER BY replies DESC LIMIT %s) m
               JOIN store.posts p ON p.number = m.post
               JOIN store.conversations c ON (c.id, c.platform) = (p.conversation_id, p.platform)
               ORDER BY replies DESC"""
    talks = [posts.conversation(db, n) for (n,) in db.execute(query, [claim, _CONVERSATIONS])]
    return [Preview(conversation=t, posts=posts.opening(db, t, _POSTS_OF_EACH)) for t in talks]


def dossier(db: Connection, claim_id: int) -> Dossier:
    """Of this claim, or of the one that it was merged into."""
    if not (found := by_ids(db, [merges.home_of(db, claim_id)])):
        raise NotFoundError(f"There is no claim {claim_id}.")
    claim = found[0]
    query = "SELECT count(*) FROM store.members WHERE claim = %s AND replies > 0"
    roots = max(1, math.ceil(db.execute(query, [claim.id]).fetchall()[0][0] / _MOST_ROOTS))
    replies = max(1, math.ceil(claim.replies / roots / _MOST_REPLIES))
    spread, crowd = _spread(db, claim), _crowd(db, claim, roots, replies)
    span = bulk_of(spread + crowd) if spread or crowd else None
    query = "SELECT * FROM claim_evidence WHERE claim_id = %s ORDER BY verdict IS NULL, score DESC"
    return Dossier(
        claim=claim,
        case=queue.case(db, claim.case_id) if claim.case_id else None,
        evidence=records(db, Finding, query, [claim.id]),
        spread=series(spread + crowd, ("asserts", "questions", "disputes"), span)
        if span and spread
        else None,
        crowd=series(spread + crowd, ("backs", "doubts", "comments"), span)
        if span and crowd
        else None,
        crowd_is_sampled=roots * replies > 1,
        conversations=_busiest(db, claim.id),
    )
