"""Stance from the vectors of a post, its parent and its root."""

import torch
from torch import Tensor, nn

from rumorwatch_models.encoder.network import TRAITS
from rumorwatch_models.labels import STANCES, Place
from rumorwatch_models.stance.topic_memory import TopicMemory

_SIZE = 192


class StanceHead(nn.Module):
    prior: Tensor

    def __init__(self, vector_size: int, topics: int, words: int) -> None:
        super().__init__()
        self.post = nn.Linear(vector_size, _SIZE)
        self.context = nn.Linear(4 * TRAITS + 2, _SIZE)
        self.place = nn.Embedding(len(Place), _SIZE)
        nn.init.zeros_(self.place.weight)
        self.memory = TopicMemory(topics, vector_size - TRAITS, _SIZE)
        self.classify = nn.Sequential(nn.GELU(), nn.Dropout(0.1), nn.Linear(_SIZE, len(STANCES)))
        # A logistic regression on the post's words and place, fitted on its own. It errs in other
        # ways than the network, so their average is better than either.
        self.lexical = nn.Embedding(words + len(Place), len(STANCES))
        # Added to the logits; fitted on dev data after training.
        self.register_buffer("prior", torch.zeros(len(STANCES)))

    def forward(self, vectors: Tensor, places: Tensor, words: Tensor) -> Tensor:
        ids, values = self.lexical_features(places, words)
        lexical = (self.lexical(ids) * values[..., None]).sum(1)
        logits: Tensor = (self.network(vectors, places) + lexical) / 2 + self.prior
        return logits

    def lexical_features(self, places: Tensor, words: Tensor) -> tuple[Tensor, Tensor]:
        """Rows of the lexical table and their values, for padded word ids (posts, words)."""
        known = (words > 0).float()
        values = known / known.sum(-1, keepdim=True).clamp_min(1).sqrt()
        ids = torch.cat([places[:, None], words + len(Place)], -1)
        return ids, torch.cat([torch.ones_like(values[:, :1]), values], -1)

    def network(self, vectors: Tensor, places: Tensor) -> Tensor:
        """Vectors (posts, 3, size) of post, parent and root give logits (posts, stances)."""
        meaning, traits = vectors[..., :-TRAITS], vectors[..., -TRAITS:]
        # The context's meaning enters only as likeness: in full, it would be learned by heart
        # from the few hundred labelled conversations.
        likeness = (meaning[:, :1] * meaning[:, 1:]).sum(-1)  # (posts, 2)
        agreement = traits[:, :1] * traits[:, 1:]  # (posts, 2, TRAITS)
        context = torch.cat([traits[:, 1:].flatten(1), agreement.flatten(1), 4 * likeness], -1)
        h = self.post(vectors[:, 0]) + self.context(context) + self.place(places)
        logits: Tensor = self.classify(self.memory(nn.functional.gelu(h)))
        return logits
