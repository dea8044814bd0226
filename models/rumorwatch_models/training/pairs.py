"""Training a pair model's adapters."""

import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from rumorwatch_models import adapters
from rumorwatch_models.arrays import Array, Rows
from rumorwatch_models.corpora import DataFolder
from rumorwatch_models.folder import Backbone, ModelFolder
from rumorwatch_models.pairs.network import PairModel
from rumorwatch_models.pairs.tokens import PairTokenizer
from rumorwatch_models.sets import targets
from rumorwatch_models.training.loop import (
    DEVICE,
    batches,
    mixed_precision,
    optimise,
    padded,
    tensor,
)
from rumorwatch_models.training.recipes import Recipe


def tune(
    model: nn.Module,
    rows: Rows,
    labels: Array,
    size: int,
    steps: int,
    rate: float,
    checkpoint: Path | None,
    expert: Array | None = None,
) -> None:
    """Trains a classifier of token rows, in batches of `size`.

    With another `expert`'s logits for each row, it is their product that learns.
    """
    answers = tensor(labels)

    def loss(batch: Array) -> Tensor:
        with mixed_precision():
            logits = model(*padded([rows[index] for index in batch]))
        added = 0 if expert is None else tensor(expert[batch])
        return nn.functional.cross_entropy(logits.float() + added, answers[batch])

    stream = batches(list(map(len, rows)), size)
    optimise(model, loss, stream, steps, rate, checkpoint)


def train_reader(
    data: DataFolder, backbone: Backbone, out: ModelFolder, work: Path, recipe: Recipe
) -> None:
    """The pair model that rereads a post for its stance toward a target."""
    torch.manual_seed(0)
    model, tokenizer = PairModel(backbone.fetch()).to(DEVICE), PairTokenizer(backbone.fetch())
    for name, pairs, rate in (
        ("reader", targets.mixed(data, recipe.target_pairs), 2 * recipe.pair_rate),
        ("polishing", targets.polishing(data, recipe.target_pairs // 4), recipe.pair_rate),
    ):
        if (done := work / f"{name}.safetensors").exists():
            adapters.load(model, done)
            continue
        rows = tokenizer.toward([(pair.text, pair.target) for pair in pairs])
        stances = np.array([pair.stance for pair in pairs])
        size, steps = recipe.pair_batch, math.ceil(len(rows) / recipe.pair_batch)
        with adapters.upper_layers_only(model.backbone.base_model):
            tune(model, rows, stances, size, steps, rate, done.with_suffix(".pt"))
        adapters.save(model, done)
    adapters.save(model, out.reader, backbone.metadata())
    for name in ("reader", "polishing"):
        (work / f"{name}.safetensors").unlink()
