"""Training one subject's shift: first from sources and the stream, then from its own labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import torch

from rumorwatch_models.adaptation import selection
from rumorwatch_models.adaptation.ctda import fit_ensemble
from rumorwatch_models.adaptation.domains import FEWEST_POSTS, Domain, Task
from rumorwatch_models.adaptation.lines import Costs, Taught, fit_shift
from rumorwatch_models.adaptation.reports import Source
from rumorwatch_models.adaptation.rows import Rows
from rumorwatch_models.adaptation.shift import Shift
from rumorwatch_models.adaptation.transfer import transferred
from rumorwatch_models.arrays import Array, softmax
from rumorwatch_models.targets.head import TargetNetwork

# What an ablation can leave out.
PARTS = frozenset({"selection", "adaptor", "contrast", "ensemble", "teacher", "vtn", "smoothing"})

# The shares of the pair model, of the sources' ensemble, and of VTN's move.
_READER, _ENSEMBLE, _VTN = 0.5, 0.1, 0.25
# How far the pair model must move a target's shares of stances for all its teaching to be needed.
_BIASED, _MANY_LABELS = 0.15, 100
# One in so many rows of an old domain is only ever tested on.
_TESTED = 3


class _Smoothing(NamedTuple):
    """A line that learns the teachers' answers on the stream, and is then averaged with them."""

    costs: Costs
    sharpening: float
    share: float


class _Plan(NamedTuple):
    smoothing: _Smoothing | None
    own: Costs
    # How many labels the stream's posts count for, when they hold the own labels in check.
    anchor: float
    # Whether the shift is only for posts like the stream's.
    local: bool = False


_PLANS: dict[Task, _Plan] = {
    "target": _Plan(_Smoothing(Costs(100, 3), 2, 0.35), Costs(10, 0.3, 0.5), 25),
    # On the old events, which the encoder learned from, its traits look better than they are.
    "rumor": _Plan(
        _Smoothing(Costs(30, traits=0), 3, 0.5), Costs(100, 0.05, traits=0), 40, local=True
    ),
    # These two read no words: they answer for every post, and the old domains have none to test.
    "abuse": _Plan(None, Costs(10), 150),
    "stance": _Plan(None, Costs(10), 150),
}
_REACH, _LEAN = Costs(3, traits=0), np.float32(1)


@dataclass(frozen=True)
class Lesson:
    task: Task
    # Distinct recent posts. For a target, those that are about it.
    stream: Rows
    sources: Sequence[Domain]
    # The team's labels on this very subject.
    own: Sequence[Domain] = ()
    # The shipped domains that the shift would also answer for.
    old: Sequence[Domain] = ()
    # For a target that the base model has no labels on: its network, and the name's vector.
    unseen: tuple[TargetNetwork, Array] | None = None
    parts: frozenset[str] = PARTS
    seed: int = 0

    @property
    def transfers(self) -> bool:
        """A target that the base model has labels on gains nothing from weaker teachers."""
        return len(self.stream) >= FEWEST_POSTS and (self.task != "target" or bool(self.unseen))

    @property
    def learns_without_labels(self) -> bool:
        return self.transfers and _PLANS[self.task].smoothing is not None


@dataclass
class Groundwork:
    """What is learned before any label of the subject's own."""

    shift: Shift
    # The share of it that is used while no label bears it out.
    need: float = 1
    branch: selection.Branch | None = None
    sources: list[Source] = field(default_factory=list)

    def beside(self, own: Sequence[Domain]) -> Shift:
        borne_out = min(1, sum(map(len, own)) / _MANY_LABELS)
        return self.shift * (self.need + (1 - self.need) * borne_out)


def tested(domain: Domain) -> Domain:
    return domain[::_TESTED]


def _trained(domain: Domain) -> Domain:
    return domain[np.arange(len(domain)) % _TESTED > 0]


def class_weights(labels: Array, weights: Array) -> Array:
    """The same total, shared nearly evenly among the classes."""
    evened = weights / (np.bincount(labels, weights) + 3)[labels]
    return np.asarray(evened * weights.sum() / evened.sum())


def _holding(rows: Rows, logits: Array, total: float) -> Taught:
    return Taught(rows, softmax(logits), np.full(len(rows), total / max(len(rows), 1)))


def _old_rows(lesson: Lesson, sharpening: float, total: float) -> list[Taught]:
    rows = [_trained(domain).rows for domain in lesson.old]
    return [_holding(each, sharpening * each.logits, total / len(rows)) for each in rows]


def _reach(lesson: Lesson) -> Array:
    """Tells the stream's posts, and those that the team has labelled, from the old domains'."""
    old = Rows.joined([_trained(domain).rows for domain in lesson.old])
    sides = Rows.joined([lesson.stream, *(domain.rows for domain in lesson.own)]), old
    blank = [replace(rows, evidence=0 * rows.evidence) for rows in sides]
    taught = [
        Taught(rows, np.eye(2)[[side] * len(rows)], np.full(len(rows), len(old) / len(rows)))
        for side, rows in enumerate(blank)
    ]
    line = fit_shift(taught, Shift.zero(old), _REACH)
    return np.append(line.dense[:, 0] - line.dense[:, 1], line.bias[0] - line.bias[1] + _LEAN)


def choose_sources(
    sources: Sequence[Domain], stream: Rows, branch: selection.Branch | None = None
) -> tuple[selection.Branch, list[Source], Array]:
    """Also each one's share of the loss."""
    middle, shares = selection.centre(stream.meanings), np.zeros(len(sources))
    apart = [selection.distance(selection.centre(s.rows.meanings), middle) for s in sources]
    sound = ~np.array(selection.contrary(sources))
    sound |= not sound.any()  # Two that only contradict each other leave no way to tell.
    branch, shares[sound] = selection.select(np.array(apart)[sound], branch)
    uses = np.where(shares > 0, "chosen", np.where(sound, "too far", "contrary")).tolist()
    listed = zip(sources, apart, uses, strict=True)
    return branch, [Source(s.name, len(s), far, use) for s, far, use in listed], shares


def lay_groundwork(lesson: Lesson) -> Groundwork:
    torch.manual_seed(lesson.seed)
    stream, parts, plan = lesson.stream, lesson.parts, _PLANS[lesson.task]
    work, classes = Groundwork(Shift.zero(stream)), np.eye(stream.classes, dtype=np.float32)
    if lesson.unseen and "teacher" in parts:
        work.shift.dense[len(classes) : 2 * len(classes)] = _READER * classes
        # Post by post the two err about as often. The pair model's worth is in mending a head
        # that leans one way on the whole target.
        before, after = (softmax((work.shift * k).logits(stream)).mean(0) for k in (0, 1 / _READER))
        work.need = min(1, float(np.abs(after - before).sum()) / 2 / _BIASED) ** 2
    if not lesson.transfers:
        return work
    sources = [_trained(each) if each in lesson.old else each for each in lesson.sources]
    work.branch, work.sources, shares = choose_sources(sources, stream)
    if "selection" not in parts:
        shares = np.ones(len(sources))
    kept = np.flatnonzero(shares)
    chosen = [sources[number] for number in kept]
    if "ensemble" in parts:
        wordless = Costs(1, traits=plan.own.traits)
        ensemble = fit_ensemble(chosen, shares[kept], stream, work.shift, wordless, parts)
        work.shift += ensemble.shift * _ENSEMBLE
        for number, gap, weight in zip(kept, ensemble.distances, ensemble.weights, strict=True):
            work.sources[number].wasserstein = float(gap)
            work.sources[number].weight = float(weight)
    if plan.smoothing and "smoothing" in parts:
        logits = work.shift.logits(stream)
        if lesson.unseen and "vtn" in parts:
            logits += _VTN * transferred(lesson.unseen[0], chosen, stream, lesson.unseen[1])
        # A line with no sight of the base model's logits has to explain them by what posts say,
        # so posts that say the same draw together.
        blind = Shift.zero(stream)
        blind.dense[: len(classes)] = -classes
        (costs, sharpening, share), total = plan.smoothing, min(len(stream), 1_000)
        taught = [
            _holding(stream, sharpening * logits, total),
            *_old_rows(lesson, sharpening, total),
        ]
        line = blind + fit_shift(taught, blind, costs)
        work.shift = work.shift * (1 - share) + line * share
    if plan.local and lesson.old:
        work.shift = replace(work.shift, reach=_reach(lesson))
    return work


def add_labels(lesson: Lesson, groundwork: Shift, own: Sequence[Domain]) -> Shift:
    """Moderators see a skewed sample, such as alerts, so other rows are held where they were."""
    if not (own := [domain for domain in own if len(domain)]):
        return groundwork
    plan, stream = _PLANS[lesson.task], lesson.stream
    labels, rows = np.concatenate([d.labels for d in own]), Rows.joined([d.rows for d in own])
    weights = class_weights(labels, np.concatenate([domain.weights for domain in own]))
    total = plan.anchor * max(1, weights.sum() / 300)
    # A heavy anchor would undo the labels on the very posts that have them.
    rest = stream if plan.smoothing else stream[~stream.among([rows])]
    taught = [
        Taught(rows, np.eye(rows.classes)[labels], weights),
        _holding(rest, groundwork.logits(rest), total * len(rest) / max(len(stream), 1)),
        *_old_rows(lesson, 1, max(total, weights.sum())),
    ]
    return groundwork + fit_shift(taught, groundwork, plan.own)
