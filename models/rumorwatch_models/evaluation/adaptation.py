"""Adapting to each SemEval target, above a throwaway head that has no label on it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from tqdm import tqdm

from rumorwatch_models.adaptation.domains import Domain, distinct
from rumorwatch_models.adaptation.judging import learn
from rumorwatch_models.adaptation.queue import LENGTH, worth_labelling
from rumorwatch_models.adaptation.reports import Report
from rumorwatch_models.adaptation.rows import Rows, target_evidence
from rumorwatch_models.adaptation.shift import Shift, shifted
from rumorwatch_models.adaptation.teaching import PARTS, Lesson
from rumorwatch_models.arrays import Array
from rumorwatch_models.corpora import DataFolder
from rumorwatch_models.evaluation.measures import Table, f_avg, with_mean
from rumorwatch_models.evaluation.targets import by_target, initials, passes_gate, stances
from rumorwatch_models.evaluation.transfer import SEEDS
from rumorwatch_models.sets import targets
from rumorwatch_models.sets.labelled import sample
from rumorwatch_models.sets.targets import NONE, Pair
from rumorwatch_models.targets.names import spoken
from rumorwatch_models.training.features import Features
from rumorwatch_models.training.recipes import RECIPES
from rumorwatch_models.training.sources import pair_rows, target_domains
from rumorwatch_models.training.targets import general_pairs
from rumorwatch_models.training.vtn import Design, fit_network

ABLATIONS = {
    "no selection": "selection",
    "no adaptor": "adaptor",
    "no contrastive loss": "contrast",
}
_MORE_ABLATIONS = {
    "no ensemble": "ensemble",
    "no VTN": "vtn",
    "no pair model as teacher": "teacher",
    "no smoothing over the stream": "smoothing",
}


class HeldOut:
    """One target, as a team that has just begun to watch it would have it."""

    def __init__(self, features: Features, data: DataFolder, target: str, seed: int) -> None:
        self._features, self._design = features, Design(RECIPES["shipped"].parts)
        labelled = targets.pairs(data, "semeval2016-stance/train")
        others = general_pairs(features, data) + [p for p in labelled if p.target != target]
        self._network = fit_network(features, self._design, others, [], seed)
        domains = target_domains(features, data, self._evidence)
        self._sources = [domain for domain in domains if domain.target != target]
        self._named = features.vectors([spoken(target)])[0]

    @torch.no_grad()
    def _evidence(self, pairs: list[Pair]) -> Array:
        inputs = self._design.inputs(self._features, pairs)
        return target_evidence(self._network(inputs).softmax(1).numpy(), inputs.readings.numpy())

    def rows(self, pairs: list[Pair]) -> Rows:
        return pair_rows(self._features, pairs, self._evidence(pairs))

    def about(self, pairs: list[Pair]) -> list[Pair]:
        """The distinct posts that the gate lets through."""
        passed = [pairs[row] for row in np.flatnonzero(passes_gate(self._features, pairs, True))]
        return [passed[row] for row in distinct(self.rows(passed).meanings)]

    def lesson(self, stream: list[Pair], seed: int) -> Lesson:
        unseen = self._network, self._named
        return Lesson(
            "target", self.rows(self.about(stream)), self._sources, (), (), unseen, PARTS, seed
        )

    def with_labels(self, lesson: Lesson, active: Shift | None, pairs: list[Pair]) -> Shift | None:
        own = Domain("a moderator", self.rows(pairs), stances(pairs))
        return learn(replace(lesson, own=[own]), active, Report("")) or active

    def guess(self, shift: Shift | None, pairs: list[Pair]) -> Array:
        passes = passes_gate(self._features, pairs, True)
        return np.where(passes, shifted(shift, self.rows(pairs)).argmax(1), NONE)


def labelled_guesses(
    held: HeldOut, pool: list[Pair], test: list[Pair], seed: int
) -> dict[str, Array]:
    """A first round on the pool's text alone, and a second after some of it is labelled."""
    lesson, about = held.lesson(pool, seed), held.about(pool)
    active = learn(lesson, None, Report(""))
    queue = [
        about[row] for row in worth_labelling(lesson.stream, active, np.zeros(len(about), bool))
    ]
    drawn = np.random.default_rng(seed).permutation
    flipped = [replace(p, stance=p.stance if p.stance == NONE else 1 - p.stance) for p in queue]
    chosen = {
        f"{LENGTH} labels from the queue": queue,
        f"{LENGTH} random labels": [pool[row] for row in drawn(len(pool))[:LENGTH]],
        f"{LENGTH} random labels past the gate": [about[r] for r in drawn(len(about))[:LENGTH]],
        "the queue's labels, flipped": flipped,
        "the queue's labels, shuffled": [
            replace(p, stance=queue[row].stance)
            for p, row in zip(queue, drawn(len(queue)), strict=True)
        ],
    }
    return {"no labels": held.guess(active, test)} | {
        name: held.guess(held.with_labels(lesson, active, pairs), test)
        for name, pairs in chosen.items()
    }


def unlabelled_guesses(
    held: HeldOut, stream: list[Pair], test: list[Pair], seed: int
) -> dict[str, Array]:
    lesson = held.lesson(stream, seed)
    return {"unadapted": held.guess(None, test)} | {
        name: held.guess(learn(replace(lesson, parts=PARTS - {part}), None, Report("")), test)
        for name, part in ({"adapted": ""} | ABLATIONS | _MORE_ABLATIONS).items()
    }


def _table(title: str, targets: Sequence[str], scores: dict[str, list[float]]) -> Table:
    means = {name: np.reshape(each, (-1, SEEDS)).mean(1).tolist() for name, each in scores.items()}
    columns = [*map(initials, targets), "mean"]
    return Table(title, columns, {name: with_mean(each) for name, each in means.items()})


def score_new_targets(features: Features, data: DataFolder) -> Iterator[Table]:
    train, tests = (
        by_target(targets.pairs(data, f"semeval2016-stance/{name}")) for name in ("train", "test")
    )
    tweets = sample(data.rows("semeval2016-stance/unlabeled-trump"), 2_000)
    unlabelled = [Pair(row["text"], row["target"], NONE) for row in tweets]
    without: dict[str, list[float]] = {}
    labelled: dict[str, list[float]] = {}
    for target, test in tqdm(tests.items(), "targets", leave=False, disable=None):
        halves = test[::2], test[1::2]
        # Trump has no training file, so each half of his test file is the pool for the other.
        trials = [(train[target], test)] if target in train else [halves, halves[::-1]]
        gold = np.concatenate([stances(scored) for _, scored in trials])
        for seed in range(SEEDS):
            held, stream = HeldOut(features, data, target, seed), train.get(target, unlabelled)
            for name, guesses in unlabelled_guesses(held, stream, test, seed).items():
                without.setdefault(name, []).append(f_avg(stances(test), guesses))
            parts = [labelled_guesses(held, pool, scored, seed) for pool, scored in trials]
            for name in parts[0]:
                guesses = np.concatenate([part[name] for part in parts])
                labelled.setdefault(name, []).append(f_avg(gold, guesses))
    measure = f"SemEval-2016, F_avg of the served answer, mean of {SEEDS} seeds"
    yield _table(f"A new target with no labels: {measure}", list(tests), without)
    labelled = {"unadapted": without["unadapted"]} | labelled
    yield _table(f"A new target with a moderator's labels: {measure}", list(tests), labelled)
