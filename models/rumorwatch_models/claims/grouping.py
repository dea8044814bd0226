"""Which claim each post belongs to. Posts are placed one by one, so batches make no difference."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import NamedTuple

import numpy as np

from rumorwatch_models.arrays import Array
from rumorwatch_models.claims.marks import Marks
from rumorwatch_models.claims.matcher import Entry, Matcher
from rumorwatch_models.claims.relations import differences, side_toward
from rumorwatch_models.claims.retrieval import rank
from rumorwatch_models.claims.wording import Side, Wording
from rumorwatch_models.encoder.vectors import INDEXED
from rumorwatch_models.text import READ_CHARACTERS

# The probability at which a post is checkable, and one that tells of an event or disputes.
_CHECKABLE, _CHECKABLE_EVENT = 0.5, 0.15
# A post is compared with this many claims, and with none whose cosine is below the floor.
NEIGHBOURS, FLOOR = 10, 0.35
# A report of an event takes posts for this long before and after it. Other claims never close.
EVENT_WINDOW = timedelta(days=3)
# Of the claims that share a link, the newest few are tried.
CLAIMS_A_MARK = 16
# What is taken off a likeness when there are no other neighbours to show what the event is.
# Without it, the first claim of an event would take in all the rest.
_UNKNOWN_EVENT = 0.2
_UNDATED_HOURS = 3
_BLOCK = 256


class Sighting(NamedTuple):
    text: str
    vector: Array
    # None for a post that is undated or dated in the future.
    at: datetime | None
    checkable: bool
    marks: Marks
    # That it is worth checking.
    probability: float = 1


@dataclass(eq=False, slots=True)
class Claim:
    """Worded by its first post, until another asserts it or gives an event its place."""

    text: str
    side: Side
    # These stay those of the first post.
    vector: Array
    at: datetime | None
    perishable: bool
    opened_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    id: int | None = None
    # That the post which words it is worth checking.
    probability: float = 1
    # A moderator wrote it, to find its posts.
    typed: bool = False
    merged_into: int | None = None

    def is_open(self, at: datetime | None, to_event: bool) -> bool:
        """By event time. Only where that is missing does the time of arrival stand in."""
        apart = at - self.at if at and self.at else datetime.now(UTC) - self.opened_at
        return self.typed or not (self.perishable or to_event) or abs(apart) <= EVENT_WINDOW


class Placed(NamedTuple):
    claim: Claim
    side: Side
    gave_wording: bool
    # Those that now lead to the claim.
    marks: tuple[int, ...]


def is_checkable(matcher: Matcher, text: str, probability: float) -> bool:
    """The head is unsure of short posts, and a denial that is missed would count for nothing."""
    if not _CHECKABLE_EVENT <= probability < _CHECKABLE:
        return probability >= _CHECKABLE
    wording = matcher.read(text[:READ_CHARACTERS])
    return wording.perishable or wording.side == "disputes"


def repeats(matcher: Matcher, text: str, typed: str, cosine: float) -> bool:
    """Whether a text makes a typed claim. It is matched as it would be to a fact-check."""
    return rank(matcher, text, None, 1, [(0, Entry(typed), cosine)])[0].linked


def _likeness(post: Wording, claim: Wording, crowd: Counter[str]) -> float:
    """The cosine of their terms. A term of many nearby claims names the event, not the claim."""

    def weight(terms: Iterable[str], of: Wording) -> float:
        return math.fsum(of.terms[term] ** 2 / (crowd[term] or 1) for term in terms)

    own, other = (weight(each.terms, each) + 0.01 for each in (post, claim))
    return weight(post.terms.keys() & claim.terms.keys(), post) / math.sqrt(own * other)


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _delay(post: Sighting, claim: Claim) -> float:
    """Posts of one claim come in a burst."""
    hours = abs(post.at - claim.at) / timedelta(hours=1) if post.at and claim.at else _UNDATED_HOURS
    return 0.05 * math.log1p(min(hours, 24))


class Claims:
    """Some claims in memory, oldest first: all there are, or all that some posts could join."""

    def __init__(
        self,
        matcher: Matcher,
        claims: Sequence[Claim] = (),
        marked: Iterable[tuple[int, Claim]] = (),
    ) -> None:
        self._matcher, self.claims = matcher, list(claims)
        self._vectors = np.array([claim.vector for claim in claims], "f4").reshape(-1, INDEXED)
        self._typed = [row for row, claim in enumerate(claims) if claim.typed]
        self._marked: dict[int | None, list[Claim]] = defaultdict(list)
        for mark, claim in marked:
            self._marked[mark].append(claim)

    def place(self, posts: Sequence[Sighting]) -> Iterator[Placed | None]:
        """A checkable post always gets a claim. Another gets one only as a copy or by a link."""
        for start in range(0, len(posts), _BLOCK):
            block, known = posts[start : start + _BLOCK], len(self.claims)
            checkable = [post.vector for post in block if post.checkable]
            vectors = np.array(checkable, "f4").reshape(-1, INDEXED)
            if len(self._vectors) < known + len(block):
                self._vectors = np.resize(self._vectors, (2 * known + len(block), INDEXED))
            earlier = zip(vectors, vectors @ self._vectors[:known].T, strict=True)
            for post in block:
                cosines = np.empty(0)
                if post.checkable:
                    vector, cosines = next(earlier)
                    cosines = np.append(cosines, self._vectors[known : len(self.claims)] @ vector)
                claim = self._copied(post) or self._sought(post, cosines)
                claim = claim or self._nearest(post, cosines) or self._linked(post)
                yield self._join(post, claim) if claim or post.checkable else None

    def _holding(self, post: Sighting, *marks: int | None) -> list[Claim]:
        held = (claim for mark in marks for claim in self._marked.get(mark, [])[-CLAIMS_A_MARK:])
        return [claim for claim in held if self._takes(claim, post)]

    def _takes(self, claim: Claim, post: Sighting) -> bool:
        return claim.is_open(post.at, self._matcher.read(post.text).perishable)

    def _copied(self, post: Sighting) -> Claim | None:
        return next(iter(self._holding(post, post.marks.copy)), None)

    def _sought(self, post: Sighting, cosines: Array) -> Claim | None:
        near = [row for row in self._typed if post.checkable and cosines[row] >= FLOOR]
        for row in sorted(near, key=lambda row: -cosines[row]):
            if repeats(self._matcher, post.text, self.claims[row].text, float(cosines[row])):
                return self.claims[row]
        return None

    def _nearest(self, post: Sighting, cosines: Array) -> Claim | None:
        if not len(near := np.flatnonzero(cosines >= FLOOR)):
            return None
        ranked = near[np.argsort(-cosines[near], kind="stable")]
        rows = list(
            islice((row for row in ranked if self._takes(self.claims[row], post)), NEIGHBOURS)
        )
        own, wordings = self._matcher.read(post.text), {}
        for row in rows:
            wordings[row] = self._matcher.read(self.claims[row].text)
        crowd = Counter(term for wording in wordings.values() for term in wording.terms)
        # What the other neighbours have in common is the event too, and is taken from both vectors.
        claims = self._vectors[rows]
        events = 0.5 * (claims.sum(0) - claims) / (len(rows) + 1)
        apart = np.sum(_unit(claims - events) * _unit(post.vector - events), 1)
        missing = (NEIGHBOURS - len(rows)) / (NEIGHBOURS - 1)
        best, found = self._matcher.joins_at + _UNKNOWN_EVENT * missing, None
        for (row, wording), cosine in zip(wordings.items(), apart, strict=True):
            claim = self.claims[row]
            score = cosine + _likeness(own, wording, crowd) / 2 - _delay(post, claim)
            if score > best and not differences(own, wording):
                best, found = score, claim
        return found

    def _linked(self, post: Sighting) -> Claim | None:
        """A live blog is the link of many claims, so a post that makes its own must also fit."""
        fitting = {
            claim: cosine
            for claim in self._holding(post, *post.marks.links)
            for cosine in [float(claim.vector.astype("f4") @ post.vector)]
            if not post.checkable
            or (
                cosine >= FLOOR
                and not differences(*map(self._matcher.read, (post.text, claim.text)))
            )
        }
        return max(fitting, key=fitting.__getitem__, default=None)

    def _join(self, post: Sighting, claim: Claim | None) -> Placed:
        own, founds = self._matcher.read(post.text), claim is None
        if claim is None:
            claim = Claim(post.text, own.side, post.vector, post.at, own.perishable)
            self._vectors[len(self.claims)] = post.vector
            self.claims.append(claim)
        wording = self._matcher.read(claim.text)
        side = side_toward(own, wording, claim.side)
        # With no place in its words, a claim would go on to take in events of every place.
        places = claim.perishable and "in" in own.slots and not wording.slots
        better = post.checkable and side == "asserts" and (claim.side != side or places)
        if rewords := better and not claim.typed:
            claim.text, claim.side = post.text, side
        # To share the link of a denial is not to spread the claim.
        marks = post.marks if side == "asserts" else post.marks._replace(links=())
        new = [m for m in marks.all if post.checkable and claim not in self._marked[m]]
        for mark in new:
            self._marked[mark].append(claim)
        return Placed(claim, side, founds or rewords, tuple(new))
