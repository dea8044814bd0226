"""Which sources to learn from: CTDA's mixed rule, after a check on their labels."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Literal

import numpy as np

from rumorwatch_models.adaptation.domains import Domain
from rumorwatch_models.adaptation.shift import Shift, shifted
from rumorwatch_models.arrays import Array, softmax

Branch = Literal["weighted", "nearest"]

# Above this variance of the distances, only the nearest sources are kept.
_VARIANCE, _KEPT = 0.35, 0.3
_TEMPERATURE = 1.0
# In standard errors.
_CLEAR = 1.5
_RIDGE = 3.0


def centre(meanings: Array) -> Array:
    mean = meanings.mean(0)
    return np.asarray(mean / np.linalg.norm(mean))


def distance(one: Array, other: Array) -> float:
    """The symmetric KL divergence of two centres' g = softmax(centre), times β.

    β is their size, which puts a domain at 0 from itself and an unrelated one near 2.
    """
    p, q = softmax(one.astype(np.float64)), softmax(other.astype(np.float64))
    return float(len(p) * ((p - q) * np.log(p / q)).sum())


def select(distances: Array, branch: Branch | None = None) -> tuple[Branch, Array]:
    """Each source's share of the loss. A nearer one weighs more."""
    branch = branch or ("nearest" if distances.var() > _VARIANCE else "weighted")
    if branch == "weighted":
        return branch, softmax(-distances / _TEMPERATURE)
    kept = distances.argsort().argsort() < math.ceil(_KEPT * len(distances))
    return branch, kept / kept.sum()


def _answers(domain: Domain) -> Array:
    answers = np.eye(domain.rows.classes, dtype=np.float32)[domain.labels]
    return np.asarray(answers - answers.mean(0))


def _agreement(domain: Domain, logits: Array, one: int, other: int) -> float:
    """How clearly the logits tell two labels apart as the domain does, in standard errors."""
    signs = (domain.labels == one).astype(float) - (domain.labels == other)
    if len(set(signs[(rows := signs != 0)])) < 2:
        return 0
    signs, margins = signs[rows], logits[rows, one] - logits[rows, other]
    products = (signs - signs.mean()) * (margins - margins.mean()) * domain.weights[rows]
    return float(products.sum() / (np.linalg.norm(products) + 1e-6))


def contrary(domains: Sequence[Domain], start: Shift | None = None) -> list[bool]:
    """Whether each swaps two labels: it runs against the model or the others, and with neither.

    Distances cannot tell, since they see no labels.
    """
    lines = []
    for domain in domains:
        x = domain.rows.meanings - domain.rows.meanings.mean(0)
        lines.append(np.linalg.solve(x.T @ x + _RIDGE * np.eye(x.shape[1]), x.T @ _answers(domain)))
    found = []
    for domain, own in zip(domains, lines, strict=True):
        witnesses = shifted(start, domain.rows), domain.rows.meanings @ (sum(lines) - own)
        agreements = (
            [_agreement(domain, logits, *pair) for logits in witnesses]
            for pair in combinations(range(domain.rows.classes), 2)
        )
        found.append(any(min(each) < -_CLEAR and max(each) < _CLEAR for each in agreements))
    return found
