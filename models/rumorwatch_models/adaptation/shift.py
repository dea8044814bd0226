"""What adaptation adds to a head's logits.

Its parts are linear, so a whole ensemble folds into one line, and serving costs the same
however many sources taught it.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from rumorwatch_models.adaptation.rows import Rows
from rumorwatch_models.arrays import Array


def places_of(terms: Array, known: Array) -> Array:
    """Each term's place in the sorted `known`, whose first is 0; or 0."""
    places = np.searchsorted(known, terms).clip(max=len(known) - 1)
    return np.where(known[places] == terms, places, 0)


def term_values(terms: Array) -> Array:
    """What each term of a post counts for, (posts, 1)."""
    return np.asarray((terms > 0).sum(1, keepdims=True).clip(1) ** -0.5, np.float32)


@dataclass(frozen=True, eq=False)
class Shift:
    dense: Array  # (inputs, classes)
    bias: Array
    # Sorted, from 0. That stands for padding and any other term, and weighs nothing.
    terms: Array
    lexical: Array  # (terms, classes)
    # If it is for some posts only: the weights and bias of a logistic line that finds them.
    reach: Array = field(default_factory=lambda: np.zeros(0, np.float32))

    @classmethod
    def zero(cls, rows: Rows) -> "Shift":
        dense = np.zeros((rows.inputs.shape[1] + 1, rows.classes), np.float32)
        return cls(dense[1:], dense[0], np.zeros(1, np.int32), dense[:1].copy())

    def logits(self, rows: Rows) -> Array:
        """The base model's, shifted."""
        move = rows.inputs @ self.dense + self.bias
        if len(self.terms) > 1:
            found = self.lexical[places_of(rows.terms, self.terms)]
            move += found.sum(1, dtype=np.float32) * term_values(rows.terms)
        if len(self.reach):
            move *= (1 + np.tanh((rows.inputs @ self.reach[:-1] + self.reach[-1]) / 2))[:, None] / 2
        return np.asarray(rows.logits + move)

    def __add__(self, other: "Shift") -> "Shift":
        terms = np.union1d(self.terms, other.terms)
        lexical = np.zeros((len(terms), len(self.bias)), np.float32)
        for each in (self, other):
            lexical[np.searchsorted(terms, each.terms)] += each.lexical
        return Shift(self.dense + other.dense, self.bias + other.bias, terms, lexical, self.reach)

    def __mul__(self, share: float) -> "Shift":
        return replace(
            self, dense=self.dense * share, bias=self.bias * share, lexical=self.lexical * share
        )


def shifted(shift: Shift | None, rows: Rows) -> Array:
    return shift.logits(rows) if shift else rows.logits
