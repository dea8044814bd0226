"""CTDA's network: one extractor, and a critic and a classifier for each source."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, dropout, embedding_bag, normalize

from rumorwatch_models.adaptation.domains import Domain
from rumorwatch_models.adaptation.lines import Costs, Reading, stacked
from rumorwatch_models.adaptation.rows import Rows
from rumorwatch_models.adaptation.shift import Shift
from rumorwatch_models.arrays import Array, softmax

_SIZE, _CRITIC_SIZE, _BATCH = 8, 16, 32
_EPOCHS, _FEWEST_STEPS, _RATE, _LEXICAL_RATE = 2, 60, 4e-3, 5e-2
_ADAPTOR, _CONTRAST = 0.003, 0.002  # σ and τ
_PENALTY, _TEMPERATURE, _DROPOUT = 10.0, 0.5, 0.1


class Ensemble(NamedTuple):
    shift: Shift
    # For each source: its final Wasserstein distance, and its classifier's weight.
    distances: Array
    weights: Array


def _each(sources: int, *shape: int) -> nn.Parameter:
    """One matrix for each source, all starting alike."""
    return nn.Parameter((torch.randn(shape) * shape[0] ** -0.5).repeat(sources, 1, 1))


class Critics(nn.Module):
    def __init__(self, sources: int) -> None:
        super().__init__()
        self.first = _each(sources, _SIZE, _CRITIC_SIZE)
        self.bias = _each(sources, 1, _CRITIC_SIZE)
        self.second = _each(sources, _CRITIC_SIZE, 1)

    def forward(self, h: Tensor) -> Tensor:
        """Features (sources, rows, size) give scores (sources, rows)."""
        return (torch.relu(h @ self.first + self.bias) @ self.second)[..., 0]

    def distances(self, source: Tensor, target: Tensor) -> Tensor:
        """L_W of each source."""
        gap: Tensor = self(source).mean(1) - self(target).mean(1)
        return gap

    def penalty(self, source: Tensor, target: Tensor) -> Tensor:
        """(‖∇‖ − 1)² at random points between the two."""
        between = source.lerp(target, torch.rand(*source.shape[:2], 1)).requires_grad_()
        (slope,) = torch.autograd.grad(self(between).sum(), between, create_graph=True)
        penalty: Tensor = (slope.norm(dim=-1) - 1).square().mean(1)
        return penalty


def nt_xent(first: Tensor, second: Tensor) -> Tensor:
    """L_con within each domain, from two views (domains, rows, size) of its rows."""
    views, rows = normalize(torch.cat([first, second], 1), dim=-1), first.shape[1]
    likeness = views @ views.mT / _TEMPERATURE - 1e4 * torch.eye(2 * rows)
    twins = torch.arange(2 * rows).roll(rows).expand(len(views), -1)
    return cross_entropy(likeness.mT, twins, reduction="none").mean(1)


class _Extractor(nn.Module):
    """A linear map of a post's vector and terms. It holds the rows of every domain."""

    def __init__(self, reading: Reading, parts: Sequence[Rows]) -> None:
        super().__init__()
        self._inputs = torch.cat([reading.inputs(rows) for rows in parts])
        places, values = zip(*map(reading.terms, parts), strict=True)
        self._terms, self._values = stacked(places), torch.cat(values)
        self.dense = nn.Parameter(0.01 * torch.randn(self._inputs.shape[1], _SIZE))
        self.lexical = nn.Parameter(torch.zeros(len(reading.known), _SIZE))

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Two dropout views of rows (domains, batch), each (domains, batch, size)."""
        terms = self._terms[rows.flatten()]
        counts = (terms > 0).sum(1)
        bags = embedding_bag(terms[terms > 0], self.lexical, counts.cumsum(0) - counts, mode="sum")
        words = bags.view(*rows.shape, -1) * self._values[rows]
        parts = torch.stack([self._inputs[rows] @ self.dense, words])
        return dropout(parts, _DROPOUT).sum(0), dropout(parts, _DROPOUT).sum(0)


def _draw(sizes: Sequence[int], steps: int) -> Tensor:
    """Rows for each step and domain, (steps, domains, batch), each domain in shuffled passes."""
    wanted, starts = steps * _BATCH, np.cumsum([0, *sizes])
    passes = (
        start + torch.cat([torch.randperm(size) for _ in range(math.ceil(wanted / size))])[:wanted]
        for start, size in zip(starts, sizes, strict=False)
    )
    return torch.stack([each.view(steps, _BATCH) for each in passes], 1)


def fit_ensemble(
    sources: Sequence[Domain],
    shares: Array,
    target: Rows,
    start: Shift,
    costs: Costs,
    parts: frozenset[str],
) -> Ensemble:
    """Each classifier learns what to add to `start` on its source. `shares` divide the loss."""
    every, count = [*(source.rows for source in sources), target], len(sources)
    reading = Reading.of(every[:-1], costs, least_posts=3)
    extractor, critics = _Extractor(reading, every), Critics(count)
    classifiers = _each(count, _SIZE, target.classes)
    biases = nn.Parameter(torch.zeros(count, 1, target.classes))
    offsets = torch.from_numpy(np.concatenate([start.logits(source.rows) for source in sources]))
    labels = torch.from_numpy(np.concatenate([source.labels for source in sources]))
    share = torch.tensor(shares / shares.sum(), dtype=torch.float32)

    rates = [_RATE, _LEXICAL_RATE]
    groups = [{"params": [extractor.dense, classifiers, biases]}, {"params": [extractor.lexical]}]
    learning = torch.optim.Adam(groups, fused=True)
    criticising = torch.optim.Adam(critics.parameters(), 0.03, (0.5, 0.9), fused=True)
    steps = max(_FEWEST_STEPS, _EPOCHS * max(map(len, sources)) // _BATCH)
    gaps = []
    for step, rows in enumerate(_draw(list(map(len, every)), steps)):
        first, second = extractor(rows)
        # At one scale, so that the extractor gains nothing by shrinking its features.
        h = first / first.flatten(0, 1).var(0).sum().sqrt()
        of_sources, of_target = h[:-1], h[-1:].expand(count, -1, -1)

        fixed = of_sources.detach(), of_target.detach()
        criticising.zero_grad()
        (_PENALTY * critics.penalty(*fixed) - critics.distances(*fixed)).sum().backward()
        criticising.step()

        logits = offsets[rows[:-1]] + first[:-1] @ classifiers + biases
        loss = cross_entropy(logits.mT, labels[rows[:-1]], reduction="none").mean(1)  # L_class
        gaps.append((gap := critics.distances(of_sources, of_target).abs()).detach())
        if "adaptor" in parts:
            loss = loss + _ADAPTOR * gap
        if "contrast" in parts:
            private = nt_xent(first, second)
            loss = loss + _CONTRAST * (private[:-1] + private[-1])
        for group, rate in zip(learning.param_groups, rates, strict=True):
            group["lr"] = rate * (1 - step / steps)
        learning.zero_grad()
        (share @ loss).backward()
        learning.step()

    distances = torch.stack(gaps[-steps // 4 :]).mean(0).numpy()
    weights = softmax(np.log(shares) - distances**2 / 2)
    mean = torch.tensor(weights, dtype=torch.float32)[:, None, None]
    classifier, bias = (mean * classifiers).sum(0), (mean * biases).sum((0, 1))
    shift = reading.shift(extractor.dense @ classifier, bias, extractor.lexical @ classifier)
    return Ensemble(shift, distances, weights)
