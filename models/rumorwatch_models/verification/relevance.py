"""Evidence that shares hardly a word with a claim is seldom about it.

The pair model learned from sentences whose "he" or "the film" was always the subject of the claim,
and so takes that on trust.
"""

from collections.abc import Sequence

import numpy as np

from rumorwatch_models.arrays import Array
from rumorwatch_models.claims.words import content_words, stem

# What the log-odds of not_enough_info gain with no shared term, with one, and with more.
_DOUBTS = np.array([5.0, 2.0, 0.0])


def _terms(text: str) -> set[str]:
    return set(map(stem, content_words(text)))


def discount(scores: Array, claims: Sequence[str], evidence: Sequence[str]) -> Array:
    """Probabilities (pairs, verdicts). The odds of supports against refutes do not change."""
    shared = [len(_terms(one) & _terms(other)) for one, other in zip(claims, evidence, strict=True)]
    weighed = scores.copy()
    weighed[:, 2] *= np.exp(_DOUBTS[np.minimum(shared, len(_DOUBTS) - 1)])
    return np.asarray(weighed / weighed.sum(1, keepdims=True))
