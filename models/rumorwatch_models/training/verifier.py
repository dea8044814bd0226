"""Training the two models of CLEVER, each on its own."""

import logging
import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MultiLabelBinarizer

from rumorwatch_models import adapters
from rumorwatch_models.arrays import Array
from rumorwatch_models.corpora import DataFolder, Row
from rumorwatch_models.folder import Backbone, ModelFolder
from rumorwatch_models.pairs.network import PairModel
from rumorwatch_models.pairs.tokens import PairTokenizer
from rumorwatch_models.sets import verification
from rumorwatch_models.sets.labelled import sample
from rumorwatch_models.training.loop import DEVICE, predict
from rumorwatch_models.training.pairs import tune
from rumorwatch_models.training.recipes import Recipe
from rumorwatch_models.verification.debiasing import BUCKETS, ClaimOnly, debias, features

log = logging.getLogger(__name__)


def _claim_only_weights(rows: list[Row]) -> Array:
    grams = MultiLabelBinarizer(classes=range(BUCKETS), sparse_output=True)
    inputs = grams.fit_transform(features(row["claim"]) for row in rows)
    # Balanced, with no intercept: a claim in unfamiliar words is pushed neither way.
    model = LogisticRegression(C=0.1, class_weight="balanced", fit_intercept=False, max_iter=300)
    return np.asarray(model.fit(inputs, verification.verdicts(rows) == 0).coef_[0])


def _inputs(tokenizer: PairTokenizer, rows: list[Row]) -> list[list[int]]:
    pairs = tokenizer([row["claim"] for row in rows], [" ".join(row["evidence"]) for row in rows])
    return [windows[0] for windows in pairs]


def train_expert(data: DataFolder, folder: ModelFolder) -> Callable[[list[Row]], Array]:
    """A throwaway baseline: the verifier, trained further in a product with the claim-only model.

    It then answers alone, with probabilities (rows, verdicts).
    """
    torch.manual_seed(0)
    backbone, recipe = folder.backbone("verifier"), Recipe()
    model, tokenizer = PairModel(backbone), PairTokenizer(backbone)
    adapters.load(model, folder.verifier)
    size = recipe.pair_batch
    train = sample(verification.split(data).train, recipe.pairs + recipe.pairs // 4)[
        -recipe.pairs // 4 :
    ]
    margins = ClaimOnly.load(folder.claim_only).margins([row["claim"] for row in train])
    rows, labels, bias = (
        _inputs(tokenizer, train),
        verification.verdicts(train),
        np.outer(margins, [0.5, -0.5, 0]),
    )
    with adapters.upper_layers_only(model.to(DEVICE).backbone.base_model):
        tune(model, rows, labels, size, math.ceil(len(rows) / size), recipe.pair_rate, None, bias)
    adapters.merge(model)
    return lambda tested: predict(model, _inputs(tokenizer, tested)).softmax(-1).cpu().numpy()


def train_verifier(
    data: DataFolder, backbone: Backbone, out: ModelFolder, work: Path, recipe: Recipe
) -> None:
    torch.manual_seed(0)
    sets, tokenizer = verification.split(data), PairTokenizer(backbone.fetch())
    model = PairModel(backbone.fetch()).to(DEVICE)

    train, size = sample(sets.train, recipe.pairs), recipe.pair_batch
    steps = math.ceil(len(train) / size)
    tune(
        model,
        _inputs(tokenizer, train),
        verification.verdicts(train),
        size,
        steps,
        recipe.pair_rate,
        work / "verifier.pt",
    )

    weights = _claim_only_weights(sets.fever)
    fever_dev = sample(sets.fever_dev, recipe.dev_pairs)
    dev = fever_dev + sample(sets.contrastive_dev, recipe.dev_pairs)
    plain = predict(model, _inputs(tokenizer, dev)).softmax(-1).cpu().numpy()
    bias, gold = (
        ClaimOnly(weights, 1).margins([row["claim"] for row in dev]),
        verification.verdicts(dev),
    )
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
