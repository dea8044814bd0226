"""From a lesson to a candidate that has passed its tests, or to the reason why there is none."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rumorwatch_models.adaptation import selection
from rumorwatch_models.adaptation.domains import Domain, originals
from rumorwatch_models.adaptation.reports import Report, Score, Source, Use
from rumorwatch_models.adaptation.rows import Rows
from rumorwatch_models.adaptation.shift import Shift, shifted
from rumorwatch_models.adaptation.teaching import (
    Lesson,
    add_labels,
    class_weights,
    lay_groundwork,
    tested,
)
from rumorwatch_models.arrays import Array, softmax

_FOLDS = 4
# Of each class's answers on the stream, the surer share, and how much of that must stay.
_SURER, _KEPT, _FEWEST_SURE = 0.5, 0.88, 10
_MILD = 0.15
# Of a source that only mends errors: the least share that changes an answer, and the most that
# changes a surer one.
_MENDED, _SURE_MENDED = 0.9, 0.45
# How many sources are tried as the one that did the harm.
_SUSPECTS = 3
# The points by which a score may fall and count as chance. One old domain has few rows.
_CHANCE, _CHANCE_IN_ONE_DOMAIN = 1, 3


def _compare(test: str, domains: Sequence[Domain], chance: float, *marks: Array) -> Score:
    """`marks` are each row's, from 0 to 1, before and after. The classes count evenly."""
    labels = np.concatenate([domain.labels for domain in domains])
    weights = class_weights(labels, np.concatenate([domain.weights for domain in domains]))
    before, after = (100 * float(np.average(each, weights=weights)) for each in marks)
    return Score(test, len(labels), before, after, after >= before - chance)


def _marks(shift: Shift | None, domains: Sequence[Domain]) -> Array:
    """1 less half the Brier score. Few labels say more by it than by right and wrong."""
    errors = (softmax(shifted(shift, d.rows)) - np.eye(d.rows.classes)[d.labels] for d in domains)
    return np.concatenate([1 - np.square(each).sum(1) / 2 for each in errors])


def _on_own_labels(
    lesson: Lesson, groundwork: Shift, own: Sequence[Domain], active: Shift | None
) -> Iterator[Score]:
    """Each label is guessed by a candidate that saw neither it, nor its group, nor a copy of it."""
    if not (fresh := [domain for domain in own if domain.fresh]):
        return
    starts = np.cumsum([0, *map(len, own)])
    firsts = [np.unique(d.groups, return_index=True, return_inverse=True)[1:] for d in own]
    groups = np.concatenate([at + i[each] for at, (i, each) in zip(starts, firsts, strict=False)])
    copied = groups[originals(np.concatenate([domain.rows.meanings for domain in own]))]
    folds = np.unique(copied[groups], return_inverse=True)[1] % _FOLDS
    marks, parts = np.zeros(len(folds)), np.split(folds, starts[1:-1])
    for fold in np.unique(folds):
        rest = [domain[part != fold] for domain, part in zip(own, parts, strict=True)]
        marks[folds == fold] = _marks(add_labels(lesson, groundwork, rest), own)[folds == fold]
    marks = marks[np.repeat([domain.fresh for domain in own], np.diff(starts))]
    yield _compare("the team's new labels", fresh, _CHANCE, _marks(active, fresh), marks)


def _on_old_domains(lesson: Lesson, candidate: Shift, active: Shift | None) -> Iterator[Score]:
    """Against the base model too, or small losses would add up round by round."""
    old = [tested(domain) for domain in lesson.old]
    tests = [("all old domains", old, _CHANCE)] if len(old) > 1 else []
    for name, some, chance in tests + [
        (domain.name, [domain], _CHANCE_IN_ONE_DOMAIN) for domain in old
    ]:
        marks, floors = _marks(candidate, some), (_marks(each, some) for each in (active, None))
        score, base = (_compare(name, some, chance, floor, marks) for floor in floors)
        yield replace(score, passed=score.passed and base.passed)


def _on_sure_answers(stream: Rows, candidate: Shift, before: Shift | None) -> Iterator[Score]:
    """Wrong labels would pass a test on more of themselves. They cannot pass this one."""
    held = softmax(shifted(before, stream))
    answers, shares, count = held.argmax(1), [], 0
    moved = candidate.logits(stream).argmax(1)
    # Of more than two classes, the last takes no side. Where it begins is the team's to say.
    mild = (stream.classes > 2) & (np.maximum(answers, moved) == stream.classes - 1)
    kept = 1 - (moved != answers) * np.where(mild, _MILD, 1)
    for label in range(stream.classes):
        ranked = np.flatnonzero(answers == label)[np.argsort(-held[answers == label, label])]
        if len(sure := ranked[: int(_SURER * len(ranked))]) >= _FEWEST_SURE:
            shares.append(float(kept[sure].mean()))
            count += len(sure)
    if shares:
        yield Score("surer answers kept", count, 100, 100 * min(shares), min(shares) >= _KEPT)


def _undisputed(stream: Rows) -> Rows:
    """For a target, the posts on which the head and the pair model agree. Else all."""
    return stream[stream.logits.argmax(1) == stream.evidence[:, -stream.classes :].argmax(1)]


def _disagreement(domain: Domain, groundwork: Shift) -> float:
    return float(domain.weights @ (groundwork.logits(domain.rows).argmax(1) != domain.labels))


def _mends(domain: Domain, seen: Shift | None, stream: Rows) -> bool:
    """Corrections alone run against the model as swapped labels do, but where it is in doubt."""
    own, usual = (softmax(shifted(seen, rows)) for rows in (domain.rows, stream))
    answers, classes = own.argmax(1), range(stream.classes)
    middles = np.array([np.median(usual[usual.argmax(1) == c, c].tolist() or 1) for c in classes])
    sure = own.max(1) > middles[answers]
    return bool((answers != domain.labels).mean() >= _MENDED and sure.mean() <= _SURE_MENDED)


def _listed(domain: Domain, stream: Rows, use: Use) -> Source:
    centres = (selection.centre(rows.meanings) for rows in (domain.rows, stream))
    name = domain.name if domain.fresh else f"{domain.name}, earlier"
    return Source(name, len(domain), selection.distance(*centres) if stream else None, use)


def learn(lesson: Lesson, active: Shift | None, report: Report) -> Shift | None:
    """Fills in the report. None if the candidate is worse than the active model."""
    work, stream = lay_groundwork(lesson), lesson.stream
    contrary = selection.contrary(lesson.own, work.shift)
    sound = [
        domain
        for domain, against in zip(lesson.own, contrary, strict=True)
        if not against or any(_mends(domain, seen, stream) for seen in (active, None))
    ]
    fresh = sorted((d for d in sound if d.fresh), key=lambda d: -_disagreement(d, work.shift))
    report.posts, report.branch, candidate, own = len(stream), work.branch, None, []
    for suspect in (None, *fresh[:_SUSPECTS]):
        others = [domain for domain in sound if domain is not suspect]
        shift = add_labels(lesson, start := work.beside(others), others)
        scores = [
            *_on_own_labels(lesson, start, others, active),
            *_on_old_domains(lesson, shift, active),
        ]
        if not others:
            scores += _on_sure_answers(_undisputed(stream), shift, None)
        # Where the labelled posts are all that there are, the old domains are the only witness.
        elif not (lesson.old and stream.among([domain.rows for domain in others]).all()):
            scores += _on_sure_answers(stream, shift, start)
        if all(score.passed for score in scores):
            failed = [score for score in report.scores if not score.passed and suspect]
            report.scores = [replace(s, test=f"{s.test}, with what was set aside") for s in failed]
            report.scores += scores
            report.passed, candidate, own = True, shift, others
            break
        report.scores = report.scores or scores
    report.sources = [
        _listed(
            each, stream, "own" if each in own else "set aside" if each in sound else "contrary"
        )
        for each in lesson.own
    ] + work.sources
    return candidate
