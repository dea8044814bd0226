"""The stages of training, in order. Each leaves a file, so a stopped run carries on."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rumorwatch_models.corpora import DataFolder
from rumorwatch_models.folder import Backbone, ModelFolder
from rumorwatch_models.training import teachers
from rumorwatch_models.training.posts import Recipe, train_posts
from rumorwatch_models.training.topics import train_topics
from rumorwatch_models.training.verifier import train_verifier

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stage:
    result: Path
    run: Callable[[], None]


def stages(
    data: DataFolder, out: ModelFolder, encoder: Backbone, verifier: Backbone
) -> list[Stage]:
    work = out.path / "work"
    work.mkdir(parents=True, exist_ok=True)

    def teach(task: str, seed: int) -> None:
        teachers.train_teacher(data, verifier.fetch(), work, task, seed)

    return [
        Stage(out.topics, partial(train_topics, data, out, work)),
        *(
            Stage(teachers.answers_file(work, task, seed), partial(teach, task, seed))
            for task, seeds in teachers.SEEDS.items()
            for seed in range(seeds)
        ),
        Stage(out.heads, partial(train_posts, data, encoder, out, work, Recipe())),
        Stage(out.verifier, partial(train_verifier, data, verifier, out, work)),
    ]


def train(data: DataFolder, out: ModelFolder, encoder: Backbone, verifier: Backbone) -> None:
    for stage in stages(data, out, encoder, verifier):
        if stage.result.exists():
            log.info("%s is there already; delete it to train it again", stage.result)
        else:
            log.info("Training %s", stage.result.stem)
            stage.run()
