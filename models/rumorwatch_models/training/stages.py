"""The stages of training, in order. Each leaves a file, so a stopped run carries on."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import transformers

from rumorwatch_models.corpora import DataFolder
from rumorwatch_models.errors import ModelError
from rumorwatch_models.folder import Backbone, ModelFolder
from rumorwatch_models.serving.models import Models
from rumorwatch_models.training.concepts import read_commonsense
from rumorwatch_models.training.encoder import train_encoder
from rumorwatch_models.training.features import Features
from rumorwatch_models.training.heads import train_heads
from rumorwatch_models.training.matcher import train_matcher
from rumorwatch_models.training.pairs import train_reader
from rumorwatch_models.training.recipes import Recipe
from rumorwatch_models.training.sources import train_sources
from rumorwatch_models.training.syllabus import Syllabus
from rumorwatch_models.training.targets import train_targets
from rumorwatch_models.training.teachers import teach
from rumorwatch_models.training.topics import train_topics
from rumorwatch_models.training.verifier import train_verifier

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Backbones:
    encoder: Backbone
    pairs: Backbone
    toxicity: Backbone


@dataclass(frozen=True)
class _Stage:
    run: Callable[[], None]
    # The files of earlier stages that it was fitted to. When one is made anew, so is this.
    rests_on: tuple[Path, ...] = ()


def _check_recipe(out: ModelFolder, work: Path, recipe: Recipe, graph: Path) -> None:
    """Only the heads depend on the choice of parts, so a new choice refits them alone."""
    sizes, parts = work / "recipe.txt", work / "parts.txt"
    described = repr(replace(recipe, parts=frozenset()))
    if sizes.exists() and sizes.read_text() != described:
        raise ModelError(f"{out.path} was trained with another recipe. Choose a new folder.")
    sizes.write_text(described)
    chosen = sorted(recipe.parts)
    if "graph" in recipe.parts:
        read_commonsense(graph)  # A bad file is found now, and not hours from now.
        chosen.append(str(graph.resolve()))
    if not parts.exists() or parts.read_text() != repr(chosen):
        out.heads.unlink(missing_ok=True)
        out.targets.unlink(missing_ok=True)
    parts.write_text(repr(chosen))


def train(
    data: DataFolder, models: Models, backbones: Backbones, recipe: Recipe, graph: Path
) -> None:
    """Fills the folder of `models`, which serve each finished part to the stages after it."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    out, features = models.folder, Features(models)
    work = out.path / "work"
    work.mkdir(parents=True, exist_ok=True)
    _check_recipe(out, work, recipe, graph)
    syllabus = Syllabus(data, work, recipe)
    stance, abuse = map(syllabus.answers_file, ("stance", "abuse"))
    stages = {
        out.topics: _Stage(partial(train_topics, data, out, work)),
        stance: _Stage(lambda: teach(syllabus.stance_lesson(backbones.pairs), stance)),
        abuse: _Stage(lambda: teach(syllabus.abuse_lesson(backbones.toxicity), abuse)),
        out.encoder: _Stage(partial(train_encoder, data, backbones.encoder, out, work, recipe)),
        out.heads: _Stage(partial(train_heads, features, syllabus), (out.topics, out.encoder)),
        out.matcher: _Stage(partial(train_matcher, features, data), (out.encoder, out.heads)),
        out.reader: _Stage(partial(train_reader, data, backbones.pairs, out, work, recipe)),
        out.targets: _Stage(
            partial(train_targets, features, data, recipe.parts, graph),
            (out.topics, out.encoder, out.reader),
        ),
        out.sources: _Stage(partial(train_sources, features, data), (out.heads, out.targets)),
        out.verifier: _Stage(partial(train_verifier, data, backbones.pairs, out, work, recipe)),
    }
    for result, stage in stages.items():
        if not all(file.exists() for file in stage.rests_on):
            result.unlink(missing_ok=True)
    for result, stage in stages.items():
        if result.exists():
            log.info("%s is there already; delete it to train it again", result)
        else:
            log.info("Training %s", result.stem)
            stage.run()
