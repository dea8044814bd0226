"""Large throwaway models that label posts for the small encoder to learn from."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

from rumorwatch_models import adapters
from rumorwatch_models.arrays import Rows
from rumorwatch_models.corpora import Example
from rumorwatch_models.folder import Backbone
from rumorwatch_models.labels import Place
from rumorwatch_models.sets.labelled import Labelled
from rumorwatch_models.text import clean
from rumorwatch_models.training.loop import DEVICE, predict
from rumorwatch_models.training.pairs import tune

_RANK, _BATCH, _RATE = 16, 16, 5e-4


@dataclass(frozen=True)
class Lesson:
    backbone: Backbone
    gold: Labelled
    epochs: float
    pupils: list[Example]
    reads_context: bool


class _Teacher(nn.Module):
    def __init__(self, backbone: Backbone, classes: int) -> None:
        super().__init__()
        self.backbone = AutoModel.from_pretrained(
            backbone.name, revision=backbone.revision, dtype=torch.float32, **adapters.NO_DROPOUT
        )
        adapters.attach(self.backbone, _RANK)
        self.classify = nn.Linear(self.backbone.config.hidden_size, classes)
        nn.init.zeros_(self.classify.weight)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        states = self.backbone(ids, attention_mask=mask.long()).last_hidden_state
        logits: Tensor = self.classify(states[:, 0])
        return logits


def _context(example: Example) -> str:
    if example.place == Place.ROOT:
        return "A new post."
    if example.place == Place.REPLY_TO_ROOT:
        return clean(example.root)[:160]
    return f"{clean(example.root)[:100]} A reply: {clean(example.parent)[:80]}"


def teach(lesson: Lesson, answers: Path) -> None:
    """Saves the probabilities (pupils, classes) that a teacher gives once it has learned."""
    torch.manual_seed(0)
    backbone = lesson.backbone
    tokenizer = AutoTokenizer.from_pretrained(backbone.name, revision=backbone.revision)

    def inputs(examples: list[Example]) -> Rows:
        texts = [clean(example.text)[:320] for example in examples]
        parts = [list(map(_context, examples)), texts] if lesson.reads_context else [texts]
        rows: Rows = tokenizer(*parts).input_ids
        return rows

    model = _Teacher(backbone, max(lesson.gold.labels) + 1).to(DEVICE)
    rows, labels = inputs(lesson.gold.examples), np.array(lesson.gold.labels)
    steps = math.ceil(lesson.epochs * len(rows) / _BATCH)
    with adapters.upper_layers_only(model.backbone):
        tune(model, rows, labels, _BATCH, steps, _RATE, answers.with_suffix(".pt"))
    adapters.merge(model)
    np.save(answers, predict(model, inputs(lesson.pupils)).softmax(-1).cpu().numpy())
