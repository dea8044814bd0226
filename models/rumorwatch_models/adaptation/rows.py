"""Posts as adaptation sees them: vectors, words, and what the base model made of them."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from rumorwatch_models.arrays import Array, pad, softmax
from rumorwatch_models.encoder.vectors import TRAITS
from rumorwatch_models.text import words

_BUCKETS, _MOST_TERMS = 2**20, 512
# A word this long may be a hashtag, whose pieces are words.
_COMPOUND = 9


def _terms(text: str) -> list[int]:
    found = words(text)
    long = [word for word in found if len(word) >= _COMPOUND]
    pieces = [f"#{word[at : at + 4]}" for word in long for at in range(len(word) - 3)]
    every = dict.fromkeys([*found, *map(" ".join, pairwise(found)), *pieces])
    return [1 + zlib.crc32(term.encode()) % _BUCKETS for term in every][:_MOST_TERMS]


def centred(logits: Array) -> Array:
    return np.asarray(logits - logits.mean(-1, keepdims=True), np.float32)


def evidence_of(probabilities: Array) -> Array:
    """A head's answer as logits. A lone probability is that of the second of two classes."""
    if probabilities.ndim == 1:
        probabilities = np.stack([1 - probabilities, probabilities], 1)
    return centred(np.log(probabilities + 1e-7))


def target_evidence(probabilities: Array, readings: Array) -> Array:
    """The head's logits, and then the pair model's."""
    return np.concatenate([evidence_of(probabilities), centred(readings)], 1)


@dataclass(frozen=True, eq=False)
class Rows:
    # Empty for the domains that are shipped.
    texts: Array
    vectors: Array
    # The base model's logits, and for a target the pair model's after them.
    evidence: Array
    classes: int

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, some: Array | slice) -> "Rows":
        rows = Rows(self.texts[some], self.vectors[some], self.evidence[some], self.classes)
        if "terms" in vars(self):
            vars(rows)["terms"] = self.terms[some]
        return rows

    @staticmethod
    def joined(parts: Sequence["Rows"]) -> "Rows":
        columns = zip(*((each.texts, each.vectors, each.evidence) for each in parts), strict=True)
        texts, vectors, evidence = map(np.concatenate, columns)
        return Rows(texts, vectors, evidence, parts[0].classes)

    def among(self, others: Sequence["Rows"]) -> Array:
        """Whether each post is one of theirs."""
        texts = {text for rows in others for text in rows.texts}
        return np.array([text in texts for text in self.texts], bool)

    @property
    def logits(self) -> Array:
        return self.evidence[:, : self.classes]

    @property
    def meanings(self) -> Array:
        return self.vectors[:, :-TRAITS].astype(np.float32)

    @cached_property
    def terms(self) -> Array:
        """Hashed words, pairs of words and pieces of long words, padded with 0."""
        return pad(list(map(_terms, self.texts)))[0].astype(np.int32)

    @cached_property
    def inputs(self) -> Array:
        """What a shift reads beside the terms: the logits, the pair model's pull, the vector."""
        parts = [self.logits]
        if self.evidence.shape[1] > self.classes:
            # The pair model takes news for opinion, so it has no pull where the head is sure of
            # `none`.
            doubt = 1 - softmax(self.logits)[:, -1:] ** 8
            parts.append(doubt * (self.evidence[:, self.classes :] - self.logits))
        return np.concatenate([*parts, self.vectors], 1, dtype=np.float32)
