"""The search by vectors and by words, over entries held in memory."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from rumorwatch_models.arrays import Array
from rumorwatch_models.claims.grouping import Sighting
from rumorwatch_models.claims.matcher import (
    PER_WORD,
    Candidate,
    Entry,
    Matcher,
    encode_entries,
)
from rumorwatch_models.claims.retrieval import rank
from rumorwatch_models.serving.interface import Inference

# From each half of a search.
_CANDIDATES = 20
_BLOCK = 256


class Shelf:
    def __init__(self, matcher: Matcher, models: Inference, entries: Sequence[Entry]) -> None:
        self._matcher, self.entries = matcher, entries
        blocks = (entries[at : at + 4 * _BLOCK] for at in range(0, len(entries), 4 * _BLOCK))
        self.vectors = np.concatenate([encode_entries(models, b) for b in blocks], dtype="f4")
        holding = defaultdict(list)
        for number, entry in enumerate(entries):
            for term in matcher.bag(entry).terms:
                holding[term].append(number)
        self._holding = {term: np.array(numbers[-PER_WORD:]) for term, numbers in holding.items()}

    def _by_words(self, text: str) -> list[int]:
        words = self._matcher.search_words(text)
        lists = {term: self._holding[term] for term in words if term in self._holding}
        if not lists:
            return []
        numbers, places = np.unique(np.concatenate(list(lists.values())), return_inverse=True)
        weights = np.repeat([words[term] for term in lists], list(map(len, lists.values())))
        best = np.argsort(-np.bincount(places, weights), kind="stable")[:_CANDIDATES]
        return list(numbers[best].tolist())

    def candidates(self, texts: Sequence[str], vectors: Array) -> Iterator[list[Candidate]]:
        most = min(_CANDIDATES, len(self.entries))
        for at in range(0, len(texts), _BLOCK):
            block = vectors[at : at + _BLOCK].astype(np.float32) @ self.vectors.T
            for text, cosines in zip(texts[at : at + _BLOCK], block, strict=True):
                nearest = np.argpartition(cosines, -most)[-most:].tolist()
                numbers = {*nearest, *self._by_words(text)}
                yield [(n, self.entries[n], float(cosines[n])) for n in sorted(numbers)]

    def match(self, posts: Sequence[Sighting]) -> Iterator[tuple[list[int], int | None]]:
        """For each post, the numbers of the best five entries, and of the one with its claim."""
        found = self.candidates([post.text for post in posts], np.array([p.vector for p in posts]))
        for post, candidates in zip(posts, found, strict=True):
            ranked = rank(self._matcher, post.text, post.at, post.probability, candidates)
            yield (
                [each.number for each in ranked[:5]],
                next((e.number for e in ranked if e.linked), None),
            )
