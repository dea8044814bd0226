"""CTDA's own protocol: each domain of FDU-MTL's reviews as the unlabelled target of the others."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import torch
from tqdm import tqdm

from rumorwatch_models.adaptation.ctda import fit_ensemble
from rumorwatch_models.adaptation.domains import Domain
from rumorwatch_models.adaptation.lines import Costs
from rumorwatch_models.adaptation.rows import Rows
from rumorwatch_models.adaptation.selection import Branch
from rumorwatch_models.adaptation.shift import Shift
from rumorwatch_models.adaptation.teaching import PARTS, choose_sources
from rumorwatch_models.arrays import Array, texts_array
from rumorwatch_models.corpora import DataFolder, Row
from rumorwatch_models.errors import ModelError
from rumorwatch_models.evaluation.adaptation import ABLATIONS
from rumorwatch_models.evaluation.measures import Table, accuracy
from rumorwatch_models.evaluation.transfer import SEEDS
from rumorwatch_models.training.features import Features

_UNLABELLED = 1_000


def _domain(features: Features, name: str, reviews: Sequence[Row]) -> Domain:
    """No base model has an opinion of them."""
    texts = [review["text"] for review in reviews]
    rows = Rows(texts_array(texts), features.vectors(texts), np.zeros((len(texts), 2), "f4"), 2)
    return Domain(name, rows, np.array([review["label"] == "positive" for review in reviews], int))


def _fit(
    sources: Sequence[Domain], shares: Array, target: Rows, seed: int, parts: frozenset[str] = PARTS
) -> Shift:
    torch.manual_seed(seed)
    chosen, start = list(compress(sources, shares)), Shift.zero(target)
    return fit_ensemble(chosen, shares[shares > 0], target, start, Costs(1, 1), parts).shift


def _rivals(sources: list[Domain], target: Rows) -> Iterator[tuple[str, int, Shift]]:
    """Each way to learn, with each seed."""

    def shares(some: list[Domain], branch: Branch | None = None) -> Array:
        return choose_sources(some, target, branch)[2]

    _, listed, chosen = choose_sources(sources, target)
    nearest = sources[int(np.argmin([source.distance or 0 for source in listed]))]
    spoilt = [*sources, replace(nearest, labels=1 - nearest.labels)]
    top, screened = shares(sources, "nearest"), shares(spoilt)
    for seed in range(SEEDS):
        yield "CTDA", seed, _fit(sources, chosen, target, seed)
        for name, part in ABLATIONS.items():
            each = np.ones(len(sources)) if part == "selection" else chosen
            yield name, seed, _fit(sources, each, target, seed, PARTS - {part})
        yield "the nearest 30%", seed, _fit(sources, top, target, seed)
        drawn = np.random.default_rng([seed, len(nearest)]).permutation(top)
        yield "a random 30%", seed, _fit(sources, drawn, target, seed)
        yield (
            "CTDA, with the nearest source also flipped",
            seed,
            _fit(spoilt, screened, target, seed),
        )
        if not seed:
            unscreened = np.append(chosen, chosen.max())
            yield "the same, unchecked, one seed", seed, _fit(spoilt, unscreened, target, seed)


def score_sources(features: Features, data: DataFolder) -> Iterator[Table]:
    names = sorted(file.name.split(".")[0] for file in data.path.glob("fdu-mtl/*.test.jsonl.gz"))
    if len(names) < 2:
        raise ModelError(f"{data.path / 'fdu-mtl'} is missing. docs/training.md lists its files.")
    tested = {row["text"] for name in names for row in data.rows(f"fdu-mtl/{name}.test")}

    def domains(part: str, most: int | None = None) -> list[Domain]:
        files = (data.rows(f"fdu-mtl/{name}.{part}")[:most] for name in names)
        kept = ([r for r in rows if part == "test" or r["text"] not in tested] for rows in files)
        return [_domain(features, name, rows) for name, rows in zip(names, kept, strict=True)]

    train, tests, streams = domains("train"), domains("test"), domains("unlabeled", _UNLABELLED)
    alone = [
        [_fit([each], np.ones(1), each.rows, seed, frozenset()) for each in train]
        for seed in range(SEEDS)
    ]
    scores: dict[str, dict[int, list[float]]] = {}
    for place, test in enumerate(tqdm(tests, "domains", leave=False, disable=None)):
        others = [number for number in range(len(names)) if number != place]
        rivals = _rivals([train[number] for number in others], streams[place].rows)
        found = [(name, seed, shift.logits(test.rows)) for name, seed, shift in rivals]
        for seed, shifts in enumerate(alone):
            each = [shifts[number].logits(test.rows) for number in others]
            best = max(each, key=lambda logits: accuracy(test.labels, logits.argmax(1)))
            found.append(("all sources, trained apart and averaged", seed, np.mean(each, 0)))
            found.append(("the single best source, in hindsight", seed, best))
        for name, seed, logits in found:
            score = accuracy(test.labels, logits.argmax(1))
            scores.setdefault(name, {}).setdefault(seed, []).append(score)
    rows = {name: np.array(list(by_seed.values())) for name, by_seed in scores.items()}
    yield Table(
        f"Choosing sources: FDU-MTL, accuracy on {len(names)} targets, {SEEDS} seeds",
        ["mean", "lowest seed", "highest seed", "worst target"],
        {
            name: [each.mean(), each.mean(1).min(), each.mean(1).max(), each.mean(0).min()]
            for name, each in rows.items()
        },
        precise=True,
    )
