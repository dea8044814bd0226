"""The protocols of VTN and of the graph report, with throwaway networks over the served vectors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from rumorwatch_models.arrays import Array
from rumorwatch_models.corpora import DataFolder
from rumorwatch_models.evaluation.measures import BASELINE, Table, accuracy, f_avg, with_mean
from rumorwatch_models.evaluation.targets import by_target, count_words, initials, stances
from rumorwatch_models.sets import targets
from rumorwatch_models.sets.labelled import sample
from rumorwatch_models.sets.targets import NONE, Pair
from rumorwatch_models.training.concepts import read_commonsense
from rumorwatch_models.training.features import Features
from rumorwatch_models.training.vtn import Design, fit_network

SEEDS = 3
_CROSSINGS = (("FM", "LA"), ("LA", "FM"), ("HC", "DT"), ("DT", "HC"))
_ABLATIONS = {
    "VTN": frozenset({"memory", "discriminator"}),
    "no memory": frozenset({"discriminator"}),
    "no discriminator": frozenset({"memory"}),
    "neither": frozenset[str](),
}


@dataclass(frozen=True)
class _Trial:
    source: list[Pair]
    unlabelled: list[Pair]
    test: list[Pair]


def _scores(
    features: Features,
    designs: dict[str, Design],
    trials: list[_Trial],
    measure: Callable[[Array, Array], float],
) -> dict[str, list[float]]:
    def score(design: Design, trial: _Trial, seed: int) -> float:
        network = fit_network(features, design, trial.source, trial.unlabelled, seed)
        return measure(
            stances(trial.test), network(design.inputs(features, trial.test)).argmax(1).numpy()
        )

    rows = {
        name: [float(np.mean([score(design, trial, s) for s in range(SEEDS)])) for trial in trials]
        for name, design in designs.items()
    }
    return rows | {
        BASELINE: [measure(stances(t.test), count_words(t.source, t.test)) for t in trials]
    }


def score_transfer(features: Features, data: DataFolder) -> Iterator[Table]:
    train, test = (
        {
            initials(t): some
            for t, some in by_target(targets.pairs(data, f"semeval2016-stance/{n}")).items()
        }
        for n in ("train", "test")
    )
    # Trump has no training file. As a source he lends his test labels, and is then not scored.
    tweets = sample(data.rows("semeval2016-stance/unlabeled-trump"), 2_000)
    unlabelled = train | {"DT": [Pair(row["text"], row["target"], NONE) for row in tweets]}
    trials = [_Trial((test | train)[a], unlabelled[b], test[b]) for a, b in _CROSSINGS]
    designs = {
        f"{name}, {evidence}": Design(parts, reads=reads)
        for evidence, reads in (("with the pair model", True), ("encoder only", False))
        for name, parts in _ABLATIONS.items()
    }
    yield Table(
        f"Across targets: SemEval-2016, F_avg, mean of {SEEDS} seeds",
        [*map("→".join, _CROSSINGS), "mean"],
        {name: with_mean(row) for name, row in _scores(features, designs, trials, f_avg).items()},
    )


def score_graph(features: Features, data: DataFolder) -> Iterator[Table]:
    train, test = (targets.pairs(data, f"semeval2016-stance/{n}") for n in ("train", "test"))
    tests, graph, plain = by_target(test), read_commonsense(data.graph), frozenset[str]()
    trials = [_Trial(train, [], test)]
    trials += [_Trial([p for p in train if p.target != t], [], some) for t, some in tests.items()]
    designs = {
        "pair model, encoder and graph": Design(plain, graph),
        "pair model and encoder, no graph": Design(plain),
        "encoder and graph": Design(plain, graph, reads=False),
        "encoder, no graph": Design(plain, reads=False),
        "graph only": Design(plain, graph, reads=False, encodes=False),
    }
    rows = _scores(features, designs, trials, accuracy)
    yield Table(
        f"The graph: SemEval-2016 accuracy, mixed and by target left out, mean of {SEEDS} seeds",
        ["all mixed", *map(initials, tests), "mean left out"],
        {name: [row[0], *with_mean(row[1:])] for name, row in rows.items()},
    )
