"""Large throwaway models that label the unlabelled posts for the small encoder to learn from."""

import logging
import math
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import f1_score
from torch import Tensor, nn
from transformers import AutoModel

from rumorwatch_models import post_sets
from rumorwatch_models.arrays import Array
from rumorwatch_models.corpora import DataFolder, Example
from rumorwatch_models.labels import Place
from rumorwatch_models.text import clean
from rumorwatch_models.training.loop import (
    DEVICE,
    batches,
    mixed_precision,
    optimise,
    padded,
    predict,
    tensor,
)
from rumorwatch_models.verification.pairs import PairTokenizer

log = logging.getLogger(__name__)

_EPOCHS = {"stance": 4, "abuse": 2, "rumor": 2}
_BATCH = 32


class _Teacher(nn.Module):
    def __init__(self, backbone: Path, classes: int) -> None:
        super().__init__()
        self.backbone = AutoModel.from_pretrained(backbone, dtype=torch.float32)
        self.backbone.get_input_embeddings().requires_grad_(False)
        self.classify = nn.Linear(self.backbone.config.hidden_size, classes)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        states = self.backbone(ids, attention_mask=mask.long()).last_hidden_state
        logits: Tensor = self.classify(states[:, 0])
        return logits


def class_weights(labels: list[int]) -> Tensor:
    """Halfway to balanced: rare classes are heard without drowning the common one."""
    counts = tensor(labels).bincount().clamp_min(1).float()
    return counts.rsqrt() * counts.sum() / counts.sqrt().sum()


def pupil_examples(data: DataFolder) -> list[Example]:
    """The posts that every teacher labels, in the order of the saved answers."""
    offensive = data.examples("tweeteval-offensive/train", "tweeteval-hate/train")
    return post_sets.conversations(data) + post_sets.statements(data) + offensive


def answers_file(work: Path, task: str, seed: int) -> Path:
    return work / f"teacher-{task}-{seed}.npy"


def answers(work: Path, task: str, seeds: int) -> Array:
    """The teachers' mean probabilities, (pupil examples, classes)."""
    votes = [np.load(answers_file(work, task, seed)) for seed in range(seeds)]
    return np.asarray(np.mean(votes, 0, dtype=np.float32))


def _context(example: Example) -> str:
    if example.place == Place.ROOT:
        return "A new post."
    reply = f" A reply: {clean(example.parent)[:200]}" if example.place == Place.DEEPER else ""
    return clean(example.root)[:300] + reply


def train_teacher(data: DataFolder, backbone: Path, work: Path, task: str, seed: int) -> None:
    torch.manual_seed(seed)
    tokenizer = PairTokenizer(backbone)

    def inputs(examples: list[Example]) -> list[list[int]]:
        contexts = [_context(example) if task == "stance" else "" for example in examples]
        texts = [clean(example.text)[:600] for example in examples]
        return [windows[0] for windows in tokenizer(texts, contexts)]

    load = {"stance": post_sets.stance, "abuse": post_sets.abuse, "rumor": post_sets.rumor}[task]
    train, dev = load(data, "train"), load(data, "dev")
    rows, labels, weights = (
        inputs(train.examples),
        tensor(train.labels),
        class_weights(train.labels),
    )
    model = _Teacher(backbone, len(weights)).to(DEVICE)

    def loss(batch: Array) -> Tensor:
        with mixed_precision():
            logits = model(*padded([rows[index] for index in batch]))
        return nn.functional.cross_entropy(logits.float(), labels[batch], weights)

    file = answers_file(work, task, seed)
    steps = _EPOCHS[task] * math.ceil(len(rows) / _BATCH)
    stream = batches(list(map(len, rows)), _BATCH, seed)
    optimise(model, loss, stream, steps, rate=3e-5, checkpoint=file.with_suffix(".pt"))
    guesses = predict(model, inputs(dev.examples)).argmax(-1).tolist()
    log.info("%s: dev macro-F1 %.3f", file.stem, f1_score(dev.labels, guesses, average="macro"))
    np.save(file, predict(model, inputs(pupil_examples(data))).softmax(-1).half().cpu().numpy())
