"""The source domains that a model ships for adaptation: features and labels, with no text."""

from collections.abc import Callable, Sequence

import numpy as np

from rumorwatch_models.adaptation.domains import LABELS, Domain, Task, save_domains
from rumorwatch_models.adaptation.rows import Rows, evidence_of
from rumorwatch_models.arrays import Array, texts_array
from rumorwatch_models.corpora import ROOTS_ONLY_EVENTS, TRAINING_EVENTS, DataFolder, Example
from rumorwatch_models.evaluation.served import label_examples, rumor_probabilities
from rumorwatch_models.labels import Place
from rumorwatch_models.sets import abuse, rumor, stance, targets
from rumorwatch_models.sets.labelled import Labelled, sample
from rumorwatch_models.sets.targets import Pair
from rumorwatch_models.sets.tested import untested
from rumorwatch_models.targets.names import spoken
from rumorwatch_models.training.features import Features

_ROWS, _FEWEST = 240, 90


def pair_rows(features: Features, pairs: Sequence[Pair], evidence: Array) -> Rows:
    texts = [pair.text for pair in pairs]
    return Rows(texts_array(texts), features.vectors(texts), evidence, len(LABELS["target"]))


def target_domains(
    features: Features, data: DataFolder, evidence: Callable[[list[Pair]], Array]
) -> list[Domain]:
    every = targets.pairs(data, "semeval2016-stance/train") + targets.for_the_head(data)
    domains = []
    for name in sorted({pair.target for pair in every}):
        own = [pair for pair in every if pair.target == name]
        if len(own) >= _FEWEST:
            pairs, named = sample(own, _ROWS), features.vectors([spoken(name)])[0]
            rows, labels = pair_rows(features, pairs, evidence(pairs)), [p.stance for p in pairs]
            domains.append(Domain(name, rows, np.array(labels), target=name, named=named))
    return domains


def _domains(
    features: Features,
    data: DataFolder,
    sets: dict[str, Labelled],
    answer: Callable[[list[Example]], Array],
) -> list[Domain]:
    domains = []
    for name, whole in sets.items():
        some = Labelled.of(sample([p for p in whole.pairs() if untested(data, p[0].text)], _ROWS))
        if not some.labels:
            continue
        texts, evidence = [e.text for e in some.examples], evidence_of(answer(some.examples))
        rows = Rows(texts_array(texts), features.vectors(texts), evidence, evidence.shape[1])
        domains.append(Domain(name, rows, np.array(some.labels)))
    return domains


def rumor_domains(features: Features, data: DataFolder) -> list[Domain]:
    small = data.pheme(*(f"{event}.roots-only" for event in ROOTS_ONLY_EVENTS))
    elsewhere = rumor.elsewhere(data).pairs()
    sets = {f"PHEME {event}": rumor.roots(data.pheme(event)) for event in TRAINING_EVENTS} | {
        "PHEME's small events": rumor.roots(small),
        "fact-checked posts": Labelled.of(pair for pair in elsewhere if pair[1]),
        "opinion and chat": Labelled.of(pair for pair in elsewhere if not pair[1]),
    }
    return _domains(features, data, sets, lambda some: rumor_probabilities(features.models, some))


def train_sources(features: Features, data: DataFolder) -> None:
    models = features.models

    def reread(pairs: list[Pair]) -> Array:
        texts = np.array([(pair.text, pair.target) for pair in pairs], object)
        return models.reread(texts, features.pair_vectors(pairs)).evidence

    def replies(labelled: Labelled, platform: str | None) -> Labelled:
        pairs = (pair for pair in labelled.evened().pairs() if pair[0].place != Place.ROOT)
        distinct = {e.text: (e, y) for e, y in sample(list(pairs), 4 * _ROWS)}
        return Labelled.of(p for p in distinct.values() if p[0].row.get("platform") == platform)

    gold = stance.gold(data, "train") + stance.gold(data, "dev")
    stances = {
        "RumourEval Twitter": replies(gold, "twitter"),
        "RumourEval Reddit": replies(gold, "reddit"),
        "written replies": replies(stance.written(data, 2 * _ROWS), None),
    }
    insults = {
        "offensive tweets": abuse.offensive(data, "dev"),
        "hateful tweets": abuse.hate(data),
        "written abuse": abuse.written(data, 2 * _ROWS),
    }
    domains: dict[Task, Sequence[Domain]] = {
        "target": target_domains(features, data, reread),
        "rumor": rumor_domains(features, data),
        "abuse": _domains(features, data, insults, lambda e: label_examples(models, e)[0].abuse),
        "stance": _domains(features, data, stances, lambda e: label_examples(models, e)[0].stances),
    }
    save_domains(models.folder.sources, domains)
