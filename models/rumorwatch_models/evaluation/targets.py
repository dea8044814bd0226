"""Stance toward a target, as it is served: the gate, then the pair model and its head."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch

from rumorwatch_models.arrays import Array, texts_array
from rumorwatch_models.corpora import DataFolder
from rumorwatch_models.evaluation.measures import (
    BASELINE,
    SERVED,
    Table,
    baseline,
    f_avg,
    macro_f1,
    with_mean,
)
from rumorwatch_models.sets import targets
from rumorwatch_models.sets.targets import NONE, Pair
from rumorwatch_models.targets.gate import about
from rumorwatch_models.targets.names import spoken
from rumorwatch_models.training.concepts import NO_GRAPH
from rumorwatch_models.training.features import Features
from rumorwatch_models.training.recipes import RECIPES
from rumorwatch_models.training.targets import general_pairs
from rumorwatch_models.training.vtn import Design, fit_network

_READER = "the pair model alone, on every post"


def stances(pairs: Sequence[Pair]) -> Array:
    return np.array([pair.stance for pair in pairs])


def by_target(pairs: Sequence[Pair]) -> dict[str, list[Pair]]:
    return {t: [p for p in pairs if p.target == t] for t in sorted({p.target for p in pairs})}


def initials(target: str) -> str:
    return "".join(word[0] for word in target.split() if word[0].isupper())[:2]


def count_words(train: Sequence[Pair], test: Sequence[Pair]) -> Array:
    """The baseline's guesses."""
    seen, asked = ([f"{p.target} {p.text}" for p in pairs] for pairs in (train, test))
    return np.asarray(baseline(seen, stances(train)).predict(asked))


def passes_gate(features: Features, pairs: list[Pair], as_unseen: bool = False) -> Array:
    names = sorted({pair.target for pair in pairs})
    named = features.vectors(list(map(spoken, names)))
    # The name only picks a known target's own probe, so an empty one gives the general probe.
    probes = features.models.probe(texts_array("" if as_unseen else n for n in names), named).probes
    texts = [pair.text for pair in pairs]
    near = about(texts, features.vectors(texts), names, probes)
    return np.asarray(near[np.arange(len(pairs)), [names.index(pair.target) for pair in pairs]])


def _served(features: Features, pairs: list[Pair]) -> Array:
    guesses, passes = np.full(len(pairs), NONE), passes_gate(features, pairs)
    if reread := [pair for pair, passed in zip(pairs, passes, strict=True) if passed]:
        texts = np.array([(pair.text, pair.target) for pair in reread], object)
        answer = features.models.reread(texts, features.pair_vectors(reread))
        guesses[passes] = answer.probabilities.argmax(1)
    return guesses


def read_alone(features: Features, pairs: list[Pair]) -> Array:
    return features.pairs(pairs, NO_GRAPH, read=True).readings.argmax(1).numpy()


def score_targets(features: Features, data: DataFolder) -> Iterator[Table]:
    train, test = (targets.pairs(data, f"semeval2016-stance/{n}") for n in ("train", "test"))
    labelled, tests = by_target(train), by_target(test)
    known = [tests[target] for target in labelled]

    def task_a(guess: Callable[[list[Pair]], Array]) -> list[float]:
        gold, guesses = list(map(stances, known)), list(map(guess, known))
        return [f_avg(np.concatenate(gold), np.concatenate(guesses)), *map(f_avg, gold, guesses)]

    yield Table(
        f"Known targets: SemEval-2016 task A, F_avg on {sum(map(len, known)):,} tweets",
        ["pooled", *map(initials, labelled)],
        {
            SERVED: task_a(lambda pairs: _served(features, pairs)),
            BASELINE: task_a(lambda pairs: count_words(labelled[pairs[0].target], pairs)),
            _READER: task_a(lambda pairs: read_alone(features, pairs)),
        },
    )

    design, general = Design(RECIPES["shipped"].parts), general_pairs(features, data)
    unseen = Table(
        f"Unseen targets: SemEval-2016 with no label on the target, F_avg on {len(test):,} tweets",
        [*map(initials, tests), "mean"],
    )
    for target, pairs in tests.items():
        others = [pair for pair in train if pair.target != target]
        network = fit_network(features, design, general + others, [])
        with torch.no_grad():
            guesses = network(design.inputs(features, pairs)).argmax(1).numpy()
        for name, each in {
            f"{SERVED}, with the head refitted": np.where(
                passes_gate(features, pairs, True), guesses, NONE
            ),
            BASELINE: count_words(others, pairs),
            "the refitted head, on every post": guesses,
            _READER: read_alone(features, pairs),
        }.items():
            unseen.rows.setdefault(name, []).append(f_avg(stances(pairs), each))
    unseen.rows.update({name: with_mean(scores) for name, scores in unseen.rows.items()})
    yield unseen

    seen = [row["seen"] for row in data.rows("vast/test")]
    essays = [p for p, old in zip(targets.pairs(data, "vast/test"), seen, strict=True) if not old]
    guessed = {
        SERVED: _served(features, essays),
        BASELINE: count_words(targets.pairs(data, "vast/train"), essays),
    }
    yield Table(
        f"Unseen targets: VAST zero-shot, {len(essays):,} comments",
        ["macro-F1"],
        {name: [macro_f1(stances(essays), each)] for name, each in guessed.items()},
    )
