"""Training the encoder and its heads together, on gold labels and any teachers' answers."""

import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as binary_loss
from torch.nn.functional import cross_entropy

from rumorwatch_models import adapters, post_sets
from rumorwatch_models.arrays import Array
from rumorwatch_models.corpora import DataFolder
from rumorwatch_models.encoder.calibration import calibrate
from rumorwatch_models.folder import Backbone, ModelFolder
from rumorwatch_models.topics.lexicon import Lexicon
from rumorwatch_models.training import teachers
from rumorwatch_models.training.fitting import fit_final_layers
from rumorwatch_models.training.loop import (
    batches,
    optimise,
    padded,
    predict,
    tensor,
)
from rumorwatch_models.training.recipes import Recipe
from rumorwatch_models.training.student import Student


def train_posts(
    data: DataFolder, backbone: Backbone, out: ModelFolder, work: Path, recipe: Recipe
) -> None:
    torch.manual_seed(0)
    student = Student(backbone.fetch(), Lexicon.load(out.lexicon))
    heads, meaning = student.heads, student.encoder.meaning_size
    gold = [load(data, "train") for load in (post_sets.stance, post_sets.abuse, post_sets.rumor)]
    stance, abuse, rumor = (student.index(each.examples, each.labels) for each in gold)
    weights = teachers.class_weights(gold[0].labels)
    steps = recipe.gold_epochs * math.ceil(len(gold[0].labels) / recipe.gold_batch)

    pupils = teachers.pupil_examples(data)
    chosen = np.random.default_rng(0).permutation(len(pupils))[: steps * recipe.unlabelled_batch]
    unlabelled = student.index([pupils[index] for index in chosen], [])
    taught = {
        task: tensor(teachers.answers(work, task, seeds)[chosen])
        for task, seeds in recipe.teachers.items()
    }
    # The untouched backbone's vectors: tuning without them ruins the matching of claims.
    anchors = predict(student.encoder, [student.tokens[row] for row in unlabelled.texts[:, 0]])

    def loss(batch: tuple[Array, ...]) -> Tensor:
        u, s, a, r = batch
        posts, replies, insults, roots = student.vectors(
            unlabelled.texts[u, : 3 if taught else 1],
            stance.texts[s],
            abuse.texts[a, 0],
            rumor.texts[r, 0],
        )
        drift = 1 - (posts[:, 0] * anchors[u])[:, :meaning].sum(-1).mean()
        total: Tensor = recipe.meaning_weight * drift + recipe.gold_weight * (
            cross_entropy(
                heads.stance.network(replies, stance.places[s]), stance.targets[s], weights
            )
            + binary_loss(heads.abuse(insults), abuse.targets[a].float())
            + binary_loss(heads.rumor.root(roots), rumor.targets[r].float())
        )
        if taught:
            total = total + (
                cross_entropy(
                    heads.stance.network(posts, unlabelled.places[u]), taught["stance"][u]
                )
                + binary_loss(heads.abuse(posts[:, 0]), taught["abuse"][u, 1])
                + binary_loss(heads.rumor.root(posts[:, 0]), taught["rumor"][u, 1])
            )
        return total

    stream = zip(
        batches([1] * len(chosen), recipe.unlabelled_batch),
        *(batches([1] * len(each.labels), recipe.gold_batch) for each in gold),
        strict=True,
    )
    optimise(student, loss, stream, steps, recipe.rate, work / "posts.pt")

    fit_final_layers(student, data)
    calibrate(student.encoder, *padded([student.tokens[row] for row in unlabelled.texts[:256, 0]]))
    adapters.save(student.encoder, out.encoder, backbone.metadata())
    adapters.save(heads, out.heads)
