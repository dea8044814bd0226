"""Fitting the probes, the network for any target, and the lines of the known targets."""

import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from rumorwatch_models import adapters
from rumorwatch_models.corpora import DataFolder
from rumorwatch_models.encoder.vectors import TRAITS
from rumorwatch_models.lines import Line
from rumorwatch_models.sets import targets
from rumorwatch_models.sets.labelled import sample
from rumorwatch_models.sets.targets import NONE, Pair
from rumorwatch_models.targets.catalogue import BUCKETS, Catalogue, grams
from rumorwatch_models.targets.head import CLASSES
from rumorwatch_models.targets.model import TargetModel, own_inputs, own_scale
from rumorwatch_models.targets.names import target_key
from rumorwatch_models.training.concepts import NO_GRAPH, read_commonsense
from rumorwatch_models.training.features import Features
from rumorwatch_models.training.fitting import fit_line
from rumorwatch_models.training.vtn import Design, fit_network

# The share of ordinary posts that a probe lets through to the pair model, for each target.
_REREAD = 0.08


def _names(data: DataFolder) -> list[str]:
    return sample(sorted({pair.target for pair in targets.for_the_head(data)}), 400)


def _nearness(features: Features, data: DataFolder) -> tuple[Tensor, Tensor]:
    """The centre of targets' names, and how near ordinary posts are to each; (names, posts)."""
    named, posts = (
        torch.tensor(features.vectors(texts)[:, :-TRAITS]).float()
        for texts in (_names(data), targets.ordinary(data))
    )
    return named.mean(0), normalize(named - named.mean(0), dim=-1) @ posts.T


def general_pairs(features: Features, data: DataFolder) -> list[Pair]:
    """Pairs on other targets than SemEval's, and the kinds of post that a gate lets by."""
    texts, chance = targets.ordinary(data), np.random.default_rng(0)
    nearest = _nearness(features, data)[1].topk(math.ceil(_REREAD * len(texts))).indices.numpy()
    drawn = zip(_names(data), chance.permuted(nearest, axis=1)[:, 0], strict=True)
    strays = [pair for name, row in drawn for pair in targets.strays([texts[row]], name)]
    return targets.for_the_head(data) + strays + targets.mentions(data, 600)


def own_probe(posts: Tensor, ordinary: Tensor) -> Tensor:
    """Tells the posts that take a side from ordinary ones."""
    line, inputs = Line(posts.shape[1], 1, 1), torch.cat([posts, ordinary]) * own_scale(posts)
    answers = one_hot((torch.arange(len(inputs)) < len(posts)).long()).float()
    fit_line(line, inputs, torch.zeros(len(inputs), 1).long(), answers, dense=3, lexical=1)
    weights = line.dense.weight[0].detach() * own_scale(posts)
    return torch.cat([weights, -(ordinary @ weights).quantile(1 - _REREAD)[None]])


def own_line(features: Features, pairs: list[Pair]) -> Line:
    found = features.pairs(pairs, NO_GRAPH, read=True)
    inputs, answers = (
        own_inputs(found.vectors, found.readings),
        one_hot(torch.tensor([p.stance for p in pairs]), CLASSES).float(),
    )
    line = Line(inputs.shape[1], BUCKETS, CLASSES)
    pieces = torch.tensor(grams([pair.text for pair in pairs]))
    fit_line(line, inputs, pieces, answers, dense=10, lexical=0.15)
    return line


def train_targets(features: Features, data: DataFolder, parts: frozenset[str], graph: Path) -> None:
    folder, labelled = features.models.folder, targets.pairs(data, "semeval2016-stance/train")
    known = sorted({pair.target for pair in labelled})
    design = Design(parts, read_commonsense(graph) if "graph" in parts else NO_GRAPH)
    catalogue = Catalogue(list(map(target_key, known)), design.graph)
    model, texts = TargetModel(folder.vector_size, catalogue), targets.ordinary(data)
    ordinary = torch.tensor(features.vectors(texts)).float()
    model.network = fit_network(features, design, general_pairs(features, data) + labelled, [])
    model.probes.centre, nearness = _nearness(features, data)
    model.probes.cutoff = nearness.quantile(1 - _REREAD)
    lines = []
    for number, target in enumerate(known, 1):
        own = [pair for pair in labelled if pair.target == target]
        sided = features.vectors([pair.text for pair in own if pair.stance != NONE])
        probe = model.probes.own[number] = own_probe(torch.tensor(sided).float(), ordinary)
        # The line must also turn away the ordinary posts that the probe lets through.
        passing = (ordinary @ probe[:-1] + probe[-1] > 0).nonzero()[:, 0].tolist()
        strays = targets.strays([texts[row] for row in passing], target)
        lines.append(own_line(features, own + sample(strays, len(own) // 6)))
    for name, side_by_side in (("dense.weight", 0), ("dense.bias", 0), ("lexical.weight", 1)):
        joined = torch.cat([line.get_parameter(name) for line in lines], side_by_side)
        model.own.get_parameter(name).data.copy_(joined)
    catalogue.save(folder.catalogue)
    adapters.save(model, folder.targets)
