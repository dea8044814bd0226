"""The small networks above the encoder, by name, each with a sample of its inputs."""

import torch
from torch import Tensor, nn

from rumorwatch_models.folder import ModelFolder
from rumorwatch_models.heads import PostScores, RumorScores, load_heads, load_topics
from rumorwatch_models.labels import ROLES, STANCES, TARGET_STANCES
from rumorwatch_models.targets.catalogue import GRAMS, Catalogue
from rumorwatch_models.targets.model import TargetModel
from rumorwatch_models.topics.lexicon import MAX_WORDS
from rumorwatch_models.topics.marking import WordMarks

Networks = dict[str, tuple[nn.Module, dict[str, Tensor]]]


def _numbers(*shape: int) -> Tensor:
    return torch.zeros(2, *shape)


def _ids(*shape: int) -> Tensor:
    return _numbers(*shape).long()


def _heads(folder: ModelFolder) -> Networks:
    heads, topics, size = load_heads(folder), load_topics(folder), folder.vector_size
    tallies = _numbers(len(STANCES) + ROLES)
    return {
        "posts": (
            PostScores(heads, topics).eval(),
            {"vectors": _numbers(3, size), "places": _ids(), "words": _ids(3, MAX_WORDS)},
        ),
        "rumors": (
            RumorScores(heads, topics).eval(),
            {"roots": _numbers(size), "words": _ids(MAX_WORDS), "tallies": tallies},
        ),
        "marks": (WordMarks(topics), {"words": _ids(), "topics": _ids(), "roles": _ids()}),
    }


def _targets(folder: ModelFolder) -> Networks:
    model, size = TargetModel.load(folder), folder.vector_size
    width = Catalogue.load(folder.catalogue).commonsense.width
    pairs = {
        "vectors": _numbers(2, size),
        "readings": _numbers(len(TARGET_STANCES)),
        "nodes": _ids(width),
        "kinds": _ids(width),
        "links": _ids(width, width).bool(),
        "grams": _ids(GRAMS),
        "known": _ids(),
    }
    return {
        "probes": (model.probes, {"vectors": _numbers(size), "known": _ids()}),
        "stances": (model, pairs),
    }


# The part of a model folder that each group is built from.
LOADERS = {"heads": _heads, "targets": _targets}
