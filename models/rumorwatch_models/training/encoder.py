"""Training the encoder on every task at once, from gold labels and its teachers' answers."""

import copy
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as binary_loss
from torch.nn.functional import cross_entropy

from rumorwatch_models import adapters
from rumorwatch_models.arrays import Array
from rumorwatch_models.corpora import DataFolder, Example
from rumorwatch_models.encoder.calibration import calibrate
from rumorwatch_models.folder import Backbone, ModelFolder
from rumorwatch_models.labels import Place
from rumorwatch_models.sets import targets, unlabelled
from rumorwatch_models.sets.labelled import sample
from rumorwatch_models.sets.tested import untested
from rumorwatch_models.training.loop import batches, optimise, padded, predict
from rumorwatch_models.training.recipes import Recipe
from rumorwatch_models.training.student import BINARY_TASKS, Student
from rumorwatch_models.training.syllabus import Syllabus

# How many examples of each task a step takes, and how much the task counts.
_TASKS = {
    "stance": (40, 1.5),
    "abuse": (56, 1.5),
    "rumor": (10, 0.5),
    "checkable": (10, 0.4),
    "target": (12, 0.4),
    "meaning": (14, 4.0),
}


def train_encoder(
    data: DataFolder, backbone: Backbone, out: ModelFolder, work: Path, recipe: Recipe
) -> None:
    torch.manual_seed(0)
    student, syllabus = Student(backbone.fetch()), Syllabus(data, work, recipe)
    taught = {name: getattr(syllabus, name)() for name in ("stance", *BINARY_TASKS)}
    sets = {name: student.index(each.examples, each.answers) for name, each in taught.items()}
    pairs = targets.short(data, recipe.encoder_steps * _TASKS["target"][0])
    toward = [Example(pair.text, "", pair.target, Place.ROOT, {}) for pair in pairs]
    sets["target"] = student.index(toward, [pair.stance for pair in pairs])
    # The untouched backbone's vectors: tuning without them ruins the matching of claims.
    posts = unlabelled.conversations(data)[::3] + unlabelled.statements(data)
    posts = [post for post in posts if untested(data, post.text)]
    plain = student.index(sample(posts, recipe.encoder_steps * _TASKS["meaning"][0] // 2), [])
    anchors = predict(student.encoder, [student.tokens[row] for row in plain.texts[:, 0]])
    sets["meaning"] = plain

    def loss(batch: tuple[Array, ...]) -> Tensor:
        rows = dict(zip(_TASKS, batch, strict=True))
        texts = {name: sets[name].texts[some] for name, some in rows.items()}
        own = dict(zip(_TASKS, student.vectors(*(t[:, 0] for t in texts.values())), strict=True))
        with torch.no_grad():
            context, named = student.vectors(texts["stance"][:, 1:], texts["target"][:, 2])
        threads = torch.cat([own["stance"][:, None], context], 1)
        kept = (own["meaning"] * anchors[rows.pop("meaning")])[:, : student.encoder.meaning_size]
        answers = {name: sets[name].answers[some] for name, some in rows.items()}
        stances = student.stance(threads, sets["stance"].places[rows["stance"]])
        losses = {
            "meaning": 1 - kept.sum(-1).mean(),
            "stance": cross_entropy(stances, answers["stance"]),
            "target": cross_entropy(student.toward(own["target"], named), answers["target"]),
        }
        for column, name in enumerate(BINARY_TASKS):
            losses[name] = binary_loss(student.binary(own[name])[:, column], answers[name][:, 1])
        return torch.stack([weight * losses[name] for name, (_, weight) in _TASKS.items()]).sum()

    sizes = {name: size * recipe.encoder_batches for name, (size, _) in _TASKS.items()}
    stream = zip(*(batches(np.ones(len(sets[n].texts)), sizes[n]) for n in _TASKS), strict=True)
    optimise(student, loss, stream, recipe.encoder_steps, recipe.encoder_rate, work / "encoder.pt")

    merged = copy.deepcopy(student.encoder)
    adapters.merge(merged)
    calibrate(merged, *padded([student.tokens[row] for row in plain.texts[:256, 0]]))
    student.encoder.input_steps.copy_(merged.input_steps)
    adapters.save(student.encoder, out.encoder, backbone.metadata())
