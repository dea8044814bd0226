"""Stance toward a target, from both vectors, the graph, and the pair model's reading."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from rumorwatch_models.encoder.vectors import TRAITS
from rumorwatch_models.labels import TARGET_STANCES
from rumorwatch_models.stance.topic_memory import TopicMemory
from rumorwatch_models.targets import gcn

TOPICS, TOPIC_SIZE, SIZE = 30, 64, 96
CLASSES = len(TARGET_STANCES)


class Pairs(NamedTuple):
    vectors: Tensor  # of post and target, (pairs, 2, size)
    readings: Tensor  # the pair model's logits, (pairs, stances)
    nodes: Tensor
    kinds: Tensor
    links: Tensor


class TargetNetwork(nn.Module):
    """One network for every target, seen or not."""

    def __init__(self, vector_size: int, concepts: int) -> None:
        super().__init__()
        self.pair = nn.Sequential(nn.Dropout(0.2), nn.Linear(vector_size + 1, SIZE))
        self.memory = TopicMemory(TOPICS, TOPIC_SIZE, SIZE)
        self.graph = gcn.GraphBranch(concepts)
        self.classify = nn.Sequential(
            nn.Linear(SIZE + gcn.SIZE + CLASSES, SIZE),
            nn.GELU(),
            nn.Dropout(0.2),
            nn.Linear(SIZE, CLASSES),
        )
        self.trust = nn.Linear(CLASSES, CLASSES, bias=False)
        self.trust.weight.data.copy_(torch.eye(CLASSES))

    def remember(self, vectors: Tensor) -> Tensor:
        """The last h′ of the memory, (pairs, SIZE)."""
        # A post's meaning enters faintly. At full strength the network learns the subjects of
        # its training targets, and calls a post on any other subject `none`.
        meaning, traits = vectors[..., :-TRAITS], vectors[:, 0, -TRAITS:]
        likeness = 8 * meaning.prod(1).sum(-1, keepdim=True)
        h = gelu(self.pair(torch.cat([2 * meaning[:, 0], 0.3 * traits, likeness], -1)))
        remembered: Tensor = self.memory(h)
        return remembered

    def decide(self, remembered: Tensor, pairs: Pairs) -> Tensor:
        graph = self.graph(pairs.nodes, pairs.kinds, pairs.links)
        joined = torch.cat([remembered, graph, pairs.readings / 2], -1)
        logits: Tensor = self.classify(joined) + self.trust(pairs.readings)
        return logits

    def forward(self, pairs: Pairs) -> Tensor:
        return self.decide(self.remember(pairs.vectors), pairs)
