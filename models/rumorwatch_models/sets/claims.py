"""Posts with the fact-checks that match them, and posts with the stories that they repeat."""

from datetime import datetime
from typing import NamedTuple

from rumorwatch_models.claims.matcher import Entry
from rumorwatch_models.corpora import TEST_EVENTS, TRAINING_EVENTS, DataFolder
from rumorwatch_models.sets.labelled import sample, unmarked
from rumorwatch_models.sets.tested import untested

_MATCHING = "checkthat2020-matching"


class Query(NamedTuple):
    text: str
    # The places of its fact-checks in `factchecks`.
    matches: frozenset[int]


class Told(NamedTuple):
    text: str
    at: datetime
    story: str


def factchecks(data: DataFolder) -> list[Entry]:
    return [Entry(row["claim"], row["title"]) for row in data.rows(f"{_MATCHING}/factchecks")]


def queries(data: DataFolder, *splits: str) -> list[Query]:
    places = {row["id"]: at for at, row in enumerate(data.rows(f"{_MATCHING}/factchecks"))}
    rows = data.rows(*(f"{_MATCHING}/{split}" for split in splits))
    return [Query(row["text"], frozenset(map(places.__getitem__, row["matches"]))) for row in rows]


def unrelated(data: DataFolder, split: str, each: int) -> list[str]:
    """Politics, quarrels, opinion and breaking news. They are taken to match no fact-check."""
    names = ("pstance", "tweeteval-offensive", "semeval2016-stance", "mt-csd")
    sets = [data.rows(f"{name}/{split}") for name in names]
    news = data.rows(*(f"pheme/{e}" for e in (TEST_EVENTS if split == "test" else TRAINING_EVENTS)))
    sets += [news, [row for row in news if not row["parent_id"]]]
    texts = (row["text"] for rows in sets for row in sample(rows, each))
    return [unmarked(text) for text in texts if split == "test" or untested(data, text)]


def stories(data: DataFolder, tested: bool) -> list[Told]:
    """In time order."""
    told = [
        Told(row["text"], datetime.fromisoformat(row["created_at"]), row["labels"]["story"])
        for row in data.rows("pheme-stories/test")
        if (row["event"] not in TRAINING_EVENTS) == tested
    ]
    return sorted(told, key=lambda post: post.at)
