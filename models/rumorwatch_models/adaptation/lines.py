"""Shifts fitted to convergence, and the inputs that they share with CTDA's extractor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rumorwatch_models.adaptation.rows import Rows
from rumorwatch_models.adaptation.shift import Shift, places_of, term_values
from rumorwatch_models.arrays import Array
from rumorwatch_models.encoder.vectors import TRAITS
from rumorwatch_models.lines import Line
from rumorwatch_models.targets.model import own_scale
from rumorwatch_models.training.fitting import fit_line

# Only the weightiest are kept, since a version holds a line for each of many targets.
_MOST_TERMS = 6_000


class Costs(NamedTuple):
    """Of the weights, in L2. With no `lexical`, words are not read."""

    dense: float
    lexical: float | None = None
    # How far the line may lean on the base model's evidence, and on the vector's traits.
    evidence: float = 0
    traits: float = 1


class Taught(NamedTuple):
    rows: Rows
    answers: Array  # probabilities
    weights: Array


@dataclass(frozen=True)
class Reading:
    """How some rows are put to a linear model, and how its weights then become a shift."""

    scale: Tensor
    known: Array

    @classmethod
    def of(cls, parts: Sequence[Rows], costs: Costs, least_posts: int = 1) -> "Reading":
        vectors = own_scale(torch.zeros(parts[0].vectors.shape[1]))
        vectors[-TRAITS:] *= costs.traits
        evidence = torch.full([parts[0].inputs.shape[1] - len(vectors)], costs.evidence)
        known = np.zeros(1, np.int32)
        if costs.lexical:
            counts = np.bincount(np.concatenate([known, *(p.terms[p.terms > 0] for p in parts)]))
            known = np.union1d(known, np.flatnonzero(counts >= least_posts)).astype(np.int32)
        return cls(torch.cat([evidence, vectors]), known)

    def inputs(self, rows: Rows) -> Tensor:
        return torch.from_numpy(rows.inputs) * self.scale

    def terms(self, rows: Rows) -> tuple[Tensor, Tensor]:
        """Places among the known terms, padded with 0, and what each counts for."""
        terms = rows.terms if len(self.known) > 1 else np.zeros((len(rows), 1), np.int32)
        places = np.zeros(terms.shape, np.int64)
        places[terms > 0] = places_of(terms[terms > 0], self.known)
        return torch.from_numpy(places), torch.from_numpy(term_values(terms))

    @torch.no_grad()
    def shift(self, dense: Tensor, bias: Tensor, lexical: Tensor) -> Shift:
        lexical = torch.cat([0 * lexical[:1], lexical[1:]])
        scaled = dense * self.scale[:, None]
        return Shift(scaled.numpy(), bias.detach().numpy(), self.known, lexical.numpy())


def stacked(padded: Sequence[Tensor]) -> Tensor:
    width = max(part.shape[1] for part in padded)
    return torch.cat([torch.nn.functional.pad(p, (0, width - p.shape[1])) for p in padded])


def fit_shift(parts: Sequence[Taught], start: Shift, costs: Costs) -> Shift:
    """What to add to `start` so that it gives the answers."""
    parts = [part for part in parts if len(part.rows)]
    reading = Reading.of([part.rows for part in parts], costs)
    inputs = torch.cat([reading.inputs(part.rows) for part in parts])
    answers, offsets = (
        torch.from_numpy(np.concatenate(each, dtype=np.float32))
        for each in (
            [part.answers * part.weights[:, None] for part in parts],
            [start.logits(part.rows) for part in parts],
        )
    )
    line = Line(inputs.shape[1], len(reading.known), answers.shape[1])
    terms = stacked([reading.terms(part.rows)[0] for part in parts])
    fit_line(line, inputs, terms, answers, costs.dense, costs.lexical or 1, offsets)
    shift = reading.shift(line.dense.weight.T, line.dense.bias, line.lexical.weight)
    kept = np.union1d([0], np.abs(shift.lexical).sum(1).argsort()[-_MOST_TERMS:])
    return replace(shift, terms=shift.terms[kept], lexical=shift.lexical[kept])
