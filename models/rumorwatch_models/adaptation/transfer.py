"""VTN's topic transfer, from the chosen sources to a new target."""

import copy
from collections.abc import Sequence

import numpy as np
import torch

from rumorwatch_models.adaptation.domains import Domain
from rumorwatch_models.adaptation.rows import Rows, centred
from rumorwatch_models.arrays import Array
from rumorwatch_models.targets.head import Pairs, TargetNetwork
from rumorwatch_models.training.topics import lexicon_of
from rumorwatch_models.training.vtn import Course, content_words, take_turns

_ROUNDS, _HELD_OUT = 2, 8


def _pairs(parts: Sequence[tuple[Rows, Array | None]]) -> Pairs:
    """Each part's rows with its target's vector. The graph needs text, and stays empty."""
    rows = Rows.joined([some for some, _ in parts])
    named = np.concatenate([np.tile(np.asarray(v), (len(some), 1)) for some, v in parts])
    vectors = torch.tensor(np.stack([rows.vectors, named], 1)).float()
    nodes = torch.zeros(len(rows), 1).long()
    readings = torch.tensor(rows.evidence[:, rows.classes :])
    return Pairs(vectors, readings, nodes, nodes, nodes[:, None].bool())


def transferred(
    network: TargetNetwork, sources: Sequence[Domain], stream: Rows, named: Array
) -> Array:
    """How the stream's logits move once the network has learned its topics."""
    labelled = _pairs([(source.rows, source.named) for source in sources])
    asked = _pairs([(stream, named)])
    stances = torch.tensor(np.concatenate([source.labels for source in sources]))
    sizes = torch.tensor([*map(len, sources), len(stream)])
    course = Course(
        labelled,
        stances,
        held_out=torch.arange(len(stances)) % _HELD_OUT == 0,
        unlabelled=asked.vectors,
        domains=torch.arange(len(sizes)).repeat_interleave(sizes),
        bags=content_words(lexicon_of(stream.texts), list(stream.texts)),
    )
    parts = frozenset({"memory", "discriminator"})
    trained = take_turns(copy.deepcopy(network), course, parts, _ROUNDS)
    with torch.no_grad():
        return centred((trained(asked) - network(asked)).numpy())
