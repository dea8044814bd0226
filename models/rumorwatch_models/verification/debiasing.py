"""O_c, the model that sees only the claim, and its subtraction from O_ce."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from rumorwatch_models.arrays import Array, softmax
from rumorwatch_models.pairs.tokens import untokenize

BUCKETS = 2**17


def features(claim: str) -> list[int]:
    """The hashed words and word pairs of a claim."""
    words = re.findall(r"\w+", untokenize(claim).lower())
    grams = [*words, *map(" ".join, pairwise(words))]
    return sorted({zlib.crc32(gram.encode()) % BUCKETS for gram in grams})


@dataclass(frozen=True)
class ClaimOnly:
    """A logistic regression, and how much of it is subtracted."""

    weights: Array
    strength: float

    @classmethod
    def load(cls, path: Path) -> "ClaimOnly":
        saved = load_file(path)
        return cls(saved["weights"].astype(np.float32), float(saved["strength"][0]))

    def save(self, path: Path) -> None:
        weights = self.weights.astype(np.float16)
        path.write_bytes(save({"weights": weights, "strength": np.array([self.strength])}))

    def margins(self, claims: Sequence[str]) -> Array:
        """The log-odds of supports against refutes that each claim's wording alone suggests."""
        return np.array([self.weights[features(claim)].sum() for claim in claims], np.float32)


def debias(plain: Array, bias: Array) -> Array:
    """O_u = O_ce − O_c, for probabilities (pairs, verdicts) and claim-only log-odds (pairs,).

    The subtraction only moves probability between supports and refutes, and only where the
    evidence already decides: it cannot make a verdict out of irrelevant evidence.
    """
    logits = np.log(plain[:, :2] + 1e-12) - np.stack([bias, -bias], 1) / 2
    shared = softmax(logits) * (1 - plain[:, 2:])
    decided = plain.argmax(1) < 2
    return np.where(decided[:, None], np.concatenate([shared, plain[:, 2:]], 1), plain)
