"""The stages of training, in order. Each leaves a file, so a stopped run carries on."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path

import transformers

from rumorwatch_models.corpora import DataFolder
from rumorwatch_models.errors import ModelError
from rumorwatch_models.folder import Backbone, ModelFolder
from rumorwatch_models.training import teachers
from rumorwatch_models.training.posts import train_posts
from rumorwatch_models.training.recipes import Recipe
from rumorwatch_models.training.topics import train_topics
from rumorwatch_models.training.verifier import train_verifier

log = logging.getLogger(__name__)


def train(
    data: DataFolder, out: ModelFolder, encoder: Backbone, verifier: Backbone, recipe: Recipe
) -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    work = out.path / "work"
    work.mkdir(parents=True, exist_ok=True)
    note = work / "recipe.txt"
    if note.exists() and note.read_text() != repr(recipe):
        raise ModelError(f"{out.path} was trained with another recipe. Choose a new folder.")
    note.write_text(repr(recipe))
    if not out.topics.exists():
        out.heads.unlink(missing_ok=True)  # They use the topic model's word ids.
    stages: dict[Path, Callable[[], None]] = {out.topics: partial(train_topics, data, out, work)}
    for task, seeds in recipe.teachers.items():
        for seed in range(seeds):
            teach = partial(teachers.train_teacher, data, verifier.fetch(), work, task, seed)
            stages[teachers.answers_file(work, task, seed)] = teach
    stages[out.heads] = partial(train_posts, data, encoder, out, work, recipe)
    stages[out.verifier] = partial(train_verifier, data, verifier, out, work, recipe)
    for result, stage in stages.items():
        if result.exists():
            log.info("%s is there already; delete it to train it again", result)
        else:
            log.info("Training %s", result.stem)
            stage()
