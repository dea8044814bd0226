"""Stance from the vectors of a post, its parent and its root, and from its words."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from rumorwatch_models.encoder.vectors import TRAITS
from rumorwatch_models.labels import STANCES, Place
from rumorwatch_models.lines import Line
from rumorwatch_models.stance.topic_memory import TopicMemory

_SIZE = 128
_LINE_SHARE = 0.5


def likeness(vectors: Tensor) -> Tensor:
    """How near in meaning each post is to its parent and its root, (posts, 2)."""
    meaning = vectors[..., :-TRAITS]
    return 4 * (meaning[:, :1] * meaning[:, 1:]).sum(-1)


class StanceNetwork(nn.Module):
    def __init__(self, vector_size: int, topics: int) -> None:
        super().__init__()
        self.post = nn.Linear(vector_size, _SIZE)
        self.context = nn.Sequential(nn.Dropout(0.2), nn.Linear(4 * TRAITS, _SIZE))
        self.likeness = nn.Linear(2, _SIZE)
        self.place = nn.Embedding(len(Place), _SIZE)
        nn.init.zeros_(self.place.weight)
        self.memory = TopicMemory(topics, vector_size - TRAITS, _SIZE)
        self.classify = nn.Sequential(nn.GELU(), nn.Dropout(0.1), nn.Linear(_SIZE, len(STANCES)))

    def forward(self, vectors: Tensor, places: Tensor) -> Tensor:
        """Vectors (posts, 3, size) of post, parent and root give logits (posts, stances)."""
        # The context's meaning enters only as likeness: in full, it would be learned by heart
        # from the few hundred labelled conversations.
        traits = vectors[..., -TRAITS:]
        agreement = traits[:, :1] * traits[:, 1:]  # (posts, 2, TRAITS)
        context = self.context(torch.cat([traits[:, 1:], agreement], 1).flatten(1))
        h = self.post(vectors[:, 0]) + context + self.likeness(likeness(vectors))
        logits: Tensor = self.classify(self.memory(gelu(h + self.place(places))))
        return logits


class StanceHead(nn.Module):
    """The network, averaged with a line that is fitted apart and errs in other ways."""

    prior: Tensor

    def __init__(self, vector_size: int, topics: int, words: int, features: int) -> None:
        super().__init__()
        self.network = StanceNetwork(vector_size, topics)
        self.line = Line(len(Place) + 2 + features, words, len(STANCES))
        # Added to the logits; fitted on dev data after training.
        self.register_buffer("prior", torch.zeros(len(STANCES)))

    @staticmethod
    def line_inputs(vectors: Tensor, places: Tensor, features: Tensor) -> Tensor:
        place = places[:, None] == torch.arange(len(Place), device=places.device)
        return torch.cat([3 * place.float(), likeness(vectors), features], -1)

    def forward(self, vectors: Tensor, places: Tensor, words: Tensor, features: Tensor) -> Tensor:
        line = self.line(self.line_inputs(vectors, places, features), words)
        logits: Tensor = torch.lerp(self.network(vectors, places), line, _LINE_SHARE)
        return logits + self.prior
