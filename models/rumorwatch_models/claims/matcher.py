"""How well a post matches a fact-check or a passage: a line over their vectors and words."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rumorwatch_models.arrays import Array, texts_array
from rumorwatch_models.claims.relations import differences
from rumorwatch_models.claims.wording import Bag, Wording, read_bag, read_wording
from rumorwatch_models.claims.words import Vocabulary, unquoted
from rumorwatch_models.encoder.vectors import meanings
from rumorwatch_models.serving.interface import Inference

# How many entries a search reads for each word: the newest.
PER_WORD = 200
_SEARCH_WORDS = 16


class Entry(NamedTuple):
    """A fact-check's claim and its article's title, or a passage and its document's."""

    text: str
    title: str = ""
    is_passage: bool = False
    dated: datetime | None = None
    imported: datetime | None = None

    @property
    def whole(self) -> str:
        return f"{self.text}\n{self.title}" if self.title else self.text


# An entry that a search found, with its number and its cosine.
Candidate = tuple[int, Entry, float]


def encode_entries(models: Inference, entries: Sequence[Entry]) -> Array:
    texts = [
        unquoted(text) for entry in entries for text in (entry.text, entry.title or entry.text)
    ]
    distinct, rows = np.unique(texts_array(texts), return_inverse=True)
    vectors = models.encode(distinct).vectors.astype(np.float32)[rows]
    return meanings(vectors[0::2] + vectors[1::2])


def _weight(terms: Iterable[str], of: Bag) -> float:
    return math.fsum(of.terms[term] ** 2 for term in terms)


def features(post: Wording, claim: Wording, whole: Bag, cosine: float) -> list[float]:
    """`claim` is the entry's text, and `whole` has its title too."""
    shared = post.terms.keys() & whole.terms.keys()
    common = _weight(shared, post)
    own, other = (_weight(each.terms, each) + 0.1 for each in (post, whole))
    rarest = sorted((post.terms[term] for term in shared), reverse=True)
    runs = len(post.runs & whole.runs)
    joined = (t for t in whole.terms.keys() - shared if {t[:5], t[-5:]} <= post.runs)
    return [
        cosine,
        common / math.sqrt(own * other),
        common / own,
        common / other,
        math.log1p(common),
        math.log1p(_weight(shared - post.names - claim.names, post)),
        *[*rarest, 0, 0, 0][:3],
        math.log1p(len(post.pairs & whole.pairs)),
        runs / math.sqrt(len(post.runs) * len(whole.runs) + 1),
        math.log1p(runs),
        math.log1p(_weight(joined, whole)),
        math.log1p(_weight(claim.names - shared, claim)),
        math.log1p(_weight(post.names - shared, post)),
        float(not claim.names.isdisjoint(shared)),
        math.log(own),
        math.log(other),
        float(bool(differences(post, claim))),
    ]


@dataclass(frozen=True)
class Matcher:
    vocabulary: Vocabulary
    # With the bias last. It is set so that a score of 0 or more means the same claim.
    weights: Sequence[float] = ()
    # The likeness at which a post joins a claim; see grouping.py.
    joins_at: float = 1

    @classmethod
    def load(cls, path: Path) -> "Matcher":
        saved = json.loads(path.read_bytes())
        vocabulary = Vocabulary(saved["rarities"], frozenset(saved["common"]))
        return cls(vocabulary, saved["weights"], saved["joins_at"])

    def save(self, path: Path) -> None:
        fitted = {"weights": self.weights, "joins_at": self.joins_at}
        words = {"rarities": self.vocabulary.rarities, "common": sorted(self.vocabulary.common)}
        path.write_text(json.dumps(fitted | words, separators=(",", ":")))

    def read(self, text: str) -> Wording:
        return read_wording(text, self.vocabulary)

    def bag(self, entry: Entry) -> Bag:
        return read_bag(entry.whole, self.vocabulary)

    def search_words(self, text: str) -> dict[str, int]:
        """A text's rarest terms. Their weights are whole numbers, so that sums tie exactly."""
        terms = sorted(self.read(text).terms.items(), key=lambda term: (-term[1], term[0]))
        return {term: round(1_000 * rarity**2) for term, rarity in terms[:_SEARCH_WORDS]}

    def features(self, text: str, entry: Entry, cosine: float) -> list[float]:
        return features(self.read(text), self.read(entry.text), self.bag(entry), cosine)

    def score(self, text: str, entry: Entry, cosine: float) -> float:
        inputs = [*self.features(text, entry, cosine), 1]
        return round(sum(w * x for w, x in zip(self.weights, inputs, strict=True)), 3)
