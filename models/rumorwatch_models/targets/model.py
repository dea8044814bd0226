"""All that is trained for targets above the encoder and the pair model."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from rumorwatch_models import adapters
from rumorwatch_models.encoder.vectors import TRAITS
from rumorwatch_models.folder import ModelFolder
from rumorwatch_models.lines import Line
from rumorwatch_models.targets.catalogue import BUCKETS, Catalogue
from rumorwatch_models.targets.head import CLASSES, Pairs, TargetNetwork

# A known target's own line against the network, in their average.
OWN_SHARE = 0.7


class Probes(nn.Module):
    """Turns a target's vector into the weights and bias that find the posts about it."""

    centre: Tensor
    cutoff: Tensor
    own: Tensor

    def __init__(self, vector_size: int, known: int) -> None:
        super().__init__()
        # The mean meaning of targets' names. What they all share says nothing about a post.
        self.register_buffer("centre", torch.zeros(vector_size - TRAITS))
        # How near in meaning a post must be.
        self.register_buffer("cutoff", torch.tensor(0.0))
        # A known target's probe is learned from its labels. Row 0 is unused.
        self.register_buffer("own", torch.zeros(known + 1, vector_size + 1))

    def forward(self, vectors: Tensor, known: Tensor) -> tuple[Tensor, ...]:
        """Vectors (targets, size) give probes (targets, size + 1)."""
        direction = normalize(vectors[:, :-TRAITS] - self.centre, dim=-1)
        zeros = 0 * vectors[:, -TRAITS:]
        general = torch.cat([direction, zeros, zeros[:, :1] - self.cutoff], -1)
        return (torch.where(known[:, None] > 0, self.own[known], general),)


def own_scale(vectors: Tensor) -> Tensor:
    """A few hundred labels teach more through the meaning than through the traits."""
    return torch.where(
        torch.arange(vectors.shape[-1], device=vectors.device) < vectors.shape[-1] - TRAITS,
        4.0,
        0.2,
    )


def own_inputs(vectors: Tensor, readings: Tensor) -> Tensor:
    """What a known target's line reads beside the post's words."""
    return torch.cat([vectors[:, 0] * own_scale(vectors), 2 * readings], -1)


class TargetModel(nn.Module):
    def __init__(self, vector_size: int, catalogue: Catalogue) -> None:
        super().__init__()
        known = len(catalogue.known)
        self.probes = Probes(vector_size, known)
        self.network = TargetNetwork(vector_size, len(catalogue.commonsense.concepts))
        # The lines of all known targets side by side.
        self.own = Line(vector_size + CLASSES, BUCKETS, known * CLASSES)

    @classmethod
    def load(cls, folder: ModelFolder) -> "TargetModel":
        model = cls(folder.vector_size, Catalogue.load(folder.catalogue))
        adapters.load(model, folder.targets)
        return model

    def forward(
        self,
        vectors: Tensor,
        readings: Tensor,
        nodes: Tensor,
        kinds: Tensor,
        links: Tensor,
        grams: Tensor,
        known: Tensor,
    ) -> tuple[Tensor, ...]:
        """Probabilities (pairs, stances)."""
        general = self.network(Pairs(vectors, readings, nodes, kinds, links))
        every = self.own(own_inputs(vectors, readings), grams)
        first = (known[:, None] - 1).clamp_min(0) * CLASSES
        own = every.gather(1, first + torch.arange(CLASSES, device=known.device))
        share = OWN_SHARE * (known[:, None] > 0)
        return (((1 - share) * general + share * own).softmax(-1),)
