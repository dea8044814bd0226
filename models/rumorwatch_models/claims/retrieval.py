"""Which of the entries that a search found bear on a post, and which only resemble it."""

import math
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from rumorwatch_models.claims.matcher import Candidate, Entry, Matcher
from rumorwatch_models.claims.relations import Difference, differences
from rumorwatch_models.claims.wording import Wording

# A fact-check of an event may come this long after the posts, and holds this long after itself.
LAG, LIFE = timedelta(days=60), timedelta(days=7)
# The log-odds of being worth checking at which no doubt is left.
_CLEAR = 4


class Match(NamedTuple):
    number: int
    score: float
    # Why it is about something else, if it is.
    difference: Difference | None

    @property
    def linked(self) -> bool:
        """Whether it is the same claim."""
        return self.score >= 0 and not self.difference


def doubt(checkable: float) -> float:
    """What a post's score loses for making no clear claim. Chat and opinion resemble many."""
    bounded = min(max(checkable, 0.5), 0.99)
    return max(0, _CLEAR - math.log(bounded / (1 - bounded)))


def floor(entry: Entry) -> float:
    """Below this score it is not even shown. A passage need not resemble what it decides."""
    return -5 if entry.is_passage else -2.5


def _out_of_date(post: Wording, posted: datetime, other: Wording, entry: Entry) -> bool:
    if post.years & other.years:  # A text that names its year is about it, whenever it is posted.
        return False
    if entry.dated:
        return not -LAG <= posted - entry.dated <= LIFE
    if other.years:
        return posted.year not in other.years
    return bool(entry.imported and posted - entry.imported > LIFE)


def _difference(
    post: Wording, posted: datetime | None, other: Wording, entry: Entry
) -> Difference | None:
    of_event = post.perishable or (other.perishable and not entry.is_passage)
    for found in differences(post, other):
        # A passage with another figure or place for a lasting thing is just what refutes a claim.
        if of_event or not entry.is_passage or found in ("time", "subject"):
            return found
    return "time" if of_event and posted and _out_of_date(post, posted, other, entry) else None


def rank(
    matcher: Matcher,
    text: str,
    posted: datetime | None,
    checkable: float,
    candidates: Iterable[Candidate],
) -> list[Match]:
    """The best comes first, and of equals the oldest."""
    post, margin = matcher.read(text), doubt(checkable)
    found = [
        Match(
            number,
            matcher.score(text, entry, cosine) - (0 if entry.is_passage else margin),
            _difference(post, posted, matcher.read(entry.text), entry),
        )
        for number, entry, cosine in candidates
    ]
    return sorted(found, key=lambda match: (-match.score, match.number))
