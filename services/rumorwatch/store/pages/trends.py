"""Topics and terms, now against earlier, from a sample of each period."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from pydantic import BaseModel, Field

from rumorwatch.store.database import Connection
from rumorwatch.store.pages import posts
from rumorwatch_models.claims.words import STOP
from rumorwatch_models.topics.lexicon import NO_TOPIC

_AT = "least(created_at, ingested_at)"
_SAMPLE, _SLICES = 1_500, 30
_FEWEST_NOW, _SHOWN = 500, 15
# In standard errors.
_RISING = 3
_TERM = re.compile(r"https?://\S+|[@&][\w.@-]+|\w+'\w+|(#?[^\W\d_]\w{2,30})")
_CHATTER = """not like know think well good yes yeah lol get got going want need see way really even
              people make right time one thing things let much never still sure please
              thanks thank"""
_IGNORED = STOP | {"", *_CHATTER.split()}


class Trend(BaseModel):
    name: str
    share: float = Field(description="Of the recent posts.")
    earlier_share: float
    rising: bool


class Trends(BaseModel):
    since: datetime
    until: datetime
    earlier_since: datetime
    sampled: int
    earlier_sampled: int
    topics: list[Trend]
    mixed: bool = Field(
        description="Whether the posts have the topics of different models. None is then `rising`."
    )
    rising_terms: list[Trend]
    common_terms: list[Trend]
    examples: list[posts.Post] = Field(description="Recent posts of the topic or term asked for.")


class _Read(NamedTuple):
    number: int
    topic: str
    terms: set[str]
    version: str


def _back_from(db: Connection, end: datetime, count: int) -> tuple[datetime, int]:
    """The time of the post that is `count` before `end`, or of the first, and how many that is."""
    query = f"""SELECT coalesce(min(at), %(end)s), count(*) FROM (
                    SELECT {_AT} AS at FROM store.posts WHERE {_AT} < %(end)s
                    ORDER BY 1 DESC LIMIT %(count)s) n"""
    return db.execute(query, {"end": end, "count": count}).fetchall()[0]


def _sample(db: Connection, start: datetime, end: datetime) -> list[_Read]:
    """All of a small period. Of a large one, some posts from each slice of it."""
    query = f"""SELECT number, l.topic, left(text, 400), l.model_version
                FROM generate_series(0, %(slices)s - 1) AS k, LATERAL (
                    SELECT number, text FROM store.posts
                    WHERE {_AT} >= %(start)s + k * %(step)s
                      AND {_AT} < %(start)s + (k + 1) * %(step)s
                    ORDER BY {_AT} DESC LIMIT %(each)s) p
                JOIN store.labels l ON l.post = number AND l.topic IS NOT NULL"""
    slices = _SLICES if _back_from(db, end, _SAMPLE + 1)[0] > start else 1
    values = {"start": start, "step": (end - start) / slices, "slices": slices}
    rows = db.execute(query, values | {"each": _SAMPLE // slices + 1}).fetchall()
    return [
        _Read(number, topic, set(_TERM.findall(text.lower().replace("’", "'"))) - _IGNORED, version)
        for number, topic, text, version in rows
    ]


def _compare(now: Counter[str], before: Counter[str], sizes: Sequence[int]) -> dict[str, float]:
    """How many standard errors each share has grown by."""
    rises = {}
    for name, count in now.items():
        pooled = (count + before[name]) / sum(sizes)
        error = math.sqrt(pooled * (1 - pooled) * (1 / sizes[0] + 1 / max(sizes[1], 1)))
        grew = count / sizes[0] - before[name] / max(sizes[1], 1)
        rises[name] = grew / error if error and sizes[1] and count >= 5 else 0
    return rises


def _are_mixed(db: Connection, versions: set[str]) -> bool:
    query = """SELECT count(DISTINCT coalesce(digests ->> 'topics', base, version))
               FROM unnest(%s::text[]) AS version LEFT JOIN store.versions USING (version)"""
    return bool(db.execute(query, [list(versions)]).fetchall()[0][0] > 1)


def trends(db: Connection, topic: str, term: str) -> Trends | None:
    """The hour up to the newest post, or longer if that holds few, against the day before."""
    if not (newest := db.execute(f"SELECT max({_AT}) FROM store.posts").fetchall()[0][0]):
        return None
    end = newest + timedelta(milliseconds=1)
    stored = _back_from(db, end, 2 * _FEWEST_NOW)[1]
    since = min(_back_from(db, end, math.ceil(stored / 2))[0], end - timedelta(hours=1))
    earlier = min(_back_from(db, since, _SAMPLE)[0], since - timedelta(days=1))
    samples = _sample(db, since, end), _sample(db, earlier, since)
    sizes = [len(sample) for sample in samples]

    def ranked(now: Counter[str], before: Counter[str]) -> tuple[list[Trend], list[Trend]]:
        rises = _compare(now, before, sizes)
        rising = sorted((n for n in rises if rises[n] >= _RISING), key=lambda n: (-rises[n], n))
        common = sorted(now, key=lambda name: (-now[name], name))
        first, second = (
            [
                Trend(
                    name=name,
                    share=now[name] / sizes[0],
                    earlier_share=before[name] / max(sizes[1], 1),
                    rising=rises[name] >= _RISING,
                )
                for name in names[:_SHOWN]
            ]
            for names in (rising, common)
        )
        return first, second

    topics = ranked(*(Counter(p.topic for p in each if p.topic != NO_TOPIC) for each in samples))
    if mixed := _are_mixed(db, {post.version for sample in samples for post in sample}):
        topics = [], [each.model_copy(update={"rising": False}) for each in topics[1]]
    terms = ranked(*(Counter(t for p in each for t in p.terms) for each in samples))
    examples = [post.number for post in samples[0] if post.topic == topic or term in post.terms]
    return Trends(
        since=since,
        until=newest,
        earlier_since=earlier,
        sampled=sizes[0],
        earlier_sampled=sizes[1],
        topics=list({each.name: each for each in (*topics[0], *topics[1])}.values())[:_SHOWN],
        mixed=mixed,
        rising_terms=terms[0],
        common_terms=terms[1],
        examples=posts.by_numbers(db, sorted(examples, reverse=True)[:20]),
    )
