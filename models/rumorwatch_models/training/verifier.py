"""Training the two models of CLEVER, each on its own."""

import logging
import math
import random
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MultiLabelBinarizer

from rumorwatch_models import adapters
from rumorwatch_models.arrays import Array
from rumorwatch_models.corpora import DataFolder, Row
from rumorwatch_models.folder import Backbone, ModelFolder
from rumorwatch_models.labels import VERDICTS
from rumorwatch_models.pairs.network import PairModel
from rumorwatch_models.pairs.tokens import PairTokenizer
from rumorwatch_models.sets.labelled import in_slice, sample, text_key
from rumorwatch_models.training.loop import DEVICE, predict
from rumorwatch_models.training.pairs import tune
from rumorwatch_models.training.recipes import Recipe
from rumorwatch_models.verification.debiasing import BUCKETS, ClaimOnly, debias, features

log = logging.getLogger(__name__)

_TESTS = (
    *(f"fever-symmetric/{name}" for name in ("v0.1.full", "v0.2.dev", "v0.2.test")),
    "fever/test",
    "fever-adversarial/test",
    "fever-adversarial/triggers.test",
)
_NAME = re.compile(r"[A-Z]\w+(?: [A-Z]\w+)+")


@dataclass(frozen=True)
class _Sets:
    fever: list[Row]
    train: list[Row]
    fever_dev: list[Row]
    contrastive_dev: list[Row]


def _claim_key(row: Row) -> str:
    return text_key(row["claim"])


def _undecided(rows: list[Row], decided: list[Row]) -> list[Row]:
    """FEVER gives these no evidence. Some get a passage on the same name, and some any passage."""
    chance = random.Random(0)
    about = defaultdict(list)
    for row in decided:
        if name := _NAME.search(row["claim"]):
            about[name[0]].append(row)
    near = [
        row | {"evidence": chance.choice(about[name[0]])["evidence"]}
        for row in rows
        if row["label"] == "not_enough_info" and (name := _NAME.search(row["claim"]))
        if about[name[0]]
    ]
    unrelated = [
        row | {"evidence": chance.choice(decided)["evidence"], "label": "not_enough_info"}
        for row in chance.sample(decided, len(decided) // 8)
    ]
    return near + unrelated


def _load(data: DataFolder) -> _Sets:
    tested = set(map(_claim_key, data.rows(*_TESTS)))

    def allowed(*names: str) -> list[Row]:
        return [row for row in data.rows(*names) if _claim_key(row) not in tested]

    rows, fever_dev = allowed("fever/train"), allowed("fever/dev")
    tested.update(map(_claim_key, fever_dev))
    fever = [row for row in rows if row["evidence"]]
    # VitaminC pairs one claim with evidence for and against it, so wording alone cannot solve it.
    vitaminc = allowed("vitaminc/real.test", "vitaminc/synthetic.test")
    contrastive = [row for row in vitaminc if not in_slice(row["page"], 12)]
    held_out = [row for row in vitaminc if in_slice(row["page"], 12)]
    return _Sets(fever, fever + _undecided(rows, fever) + 2 * contrastive, fever_dev, held_out)


def _labels(rows: list[Row]) -> Array:
    return np.array([VERDICTS.index(row["label"]) for row in rows])


def _claim_only_weights(rows: list[Row]) -> Array:
    grams = MultiLabelBinarizer(classes=range(BUCKETS), sparse_output=True)
    inputs = grams.fit_transform(features(row["claim"]) for row in rows)
    # Balanced, with no intercept: a claim in unfamiliar words is pushed neither way.
    model = LogisticRegression(C=0.1, class_weight="balanced", fit_intercept=False, max_iter=300)
    return np.asarray(model.fit(inputs, _labels(rows) == 0).coef_[0])


def train_verifier(
    data: DataFolder, backbone: Backbone, out: ModelFolder, work: Path, recipe: Recipe
) -> None:
    torch.manual_seed(0)
    sets, tokenizer = _load(data), PairTokenizer(backbone.fetch())
    model = PairModel(backbone.fetch()).to(DEVICE)

    def inputs(rows: list[Row]) -> list[list[int]]:
        pairs = tokenizer([row["claim"] for row in rows], [" ".join(r["evidence"]) for r in rows])
        return [windows[0] for windows in pairs]

    train, size = sample(sets.train, recipe.pairs), recipe.pair_batch
    steps = math.ceil(len(train) / size)
    tune(model, inputs(train), _labels(train), size, steps, recipe.pair_rate, work / "verifier.pt")

    weights = _claim_only_weights(sets.fever)
    fever_dev = sample(sets.fever_dev, recipe.dev_pairs)
    dev = fever_dev + sample(sets.contrastive_dev, recipe.dev_pairs)
    plain = predict(model, inputs(dev)).softmax(-1).cpu().numpy()
    bias, gold = ClaimOnly(weights, 1).margins([row["claim"] for row in dev]), _labels(dev)
    is_fever = np.arange(len(dev)) < len(fever_dev)
    # Ordinary claims, claims whose wording misleads, and contrastive pairs count alike.
    parts = [is_fever, is_fever & ((bias > 0) != (gold == 0)), ~is_fever & (gold < 2)]

    def accuracy(strength: float) -> float:
        right = debias(plain, strength * bias)[:, :2].argmax(1) == gold
        scores = [right[part].mean().round(4).item() for part in parts if part.any()]
        log.info("verifier: dev accuracies at strength %.1f: %s", strength, scores)
        return float(np.mean(scores))

    ClaimOnly(weights, max((0.2, 0.4, 0.6, 0.8, 1.0), key=accuracy)).save(out.claim_only)
    adapters.save(model, out.verifier, backbone.metadata())
