"""Stance from the vectors of a post, its parent and its root."""

import torch
from torch import Tensor, nn

from rumorwatch_models.encoder.network import TRAITS
from rumorwatch_models.labels import STANCES, Place
from rumorwatch_models.stance.topic_memory import TopicMemory

_SIZE = 192


class StanceHead(nn.Module):
    prior: Tensor

    def __init__(self, vector_size: int, topics: int) -> None:
        super().__init__()
        self.post = nn.Linear(vector_size, _SIZE)
        self.context = nn.Linear(4 * TRAITS + 2, _SIZE)
        self.place = nn.Embedding(len(Place), _SIZE)
        nn.init.zeros_(self.place.weight)
        self.memory = TopicMemory(topics, vector_size - TRAITS, _SIZE)
        self.classify = nn.Sequential(nn.GELU(), nn.Dropout(0.1), nn.Linear(_SIZE, len(STANCES)))
        # Added to the logits; fitted on dev data after training.
        self.register_buffer("prior", torch.zeros(len(STANCES)))

    def forward(self, vectors: Tensor, places: Tensor) -> Tensor:
        """Vectors (posts, 3, size) of post, parent and root give logits (posts, stances)."""
        meaning, traits = vectors[..., :-TRAITS], vectors[..., -TRAITS:]
        # The context's meaning enters only as likeness: in full, it would be learned by heart
        # from the few hundred labelled conversations.
        likeness = (meaning[:, :1] * meaning[:, 1:]).sum(-1)  # (posts, 2)
        agreement = traits[:, :1] * traits[:, 1:]  # (posts, 2, TRAITS)
        context = torch.cat([traits[:, 1:].flatten(1), agreement.flatten(1), 4 * likeness], -1)
        h = self.post(vectors[:, 0]) + self.context(context) + self.place(places)
        logits: Tensor = self.classify(self.memory(nn.functional.gelu(h)))
        return logits + self.prior
