"""The graph branch (after Liu et al., 2021): convolutions over frozen word vectors, then a mean."""

import torch
from torch import Tensor, nn

from rumorwatch_models.targets.commonsense import KINDS

WORD_SIZE = SIZE = 48
_BLOCKS = 2


class _Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convolve = nn.Linear(SIZE, SIZE, bias=False)
        self.norm = nn.BatchNorm1d(SIZE)
        self.activate = nn.Sequential(nn.ReLU(), nn.Dropout(0.1))

    def forward(self, x: Tensor, adjacency: Tensor, real: Tensor) -> Tensor:
        x = (adjacency @ self.convolve(x)).flatten(0, 1)  # (pairs × nodes, SIZE)
        if not self.training:
            x = self.norm(x)
        elif real.sum() > 1:  # Padding stays out of the batch's statistics.
            x = x.index_put((real.flatten(),), self.norm(x[real.flatten()]))
        activated: Tensor = self.activate(x)
        return activated.view(*real.shape, SIZE) * real[..., None]


class GraphBranch(nn.Module):
    words: Tensor

    def __init__(self, concepts: int) -> None:
        super().__init__()
        self.register_buffer("words", torch.zeros(concepts, WORD_SIZE))
        self.kind = nn.Embedding(len(KINDS) + 1, SIZE)
        self.blocks = nn.ModuleList(_Block() for _ in range(_BLOCKS))

    def forward(self, nodes: Tensor, kinds: Tensor, links: Tensor) -> Tensor:
        """The arrays of `Commonsense.graphs` give (pairs, SIZE); zeros for an empty graph."""
        real, scale = nodes > 0, links.float().sum(-1).clamp_min(1).rsqrt()
        adjacency = scale[:, :, None] * links * scale[:, None, :]  # D^-½ (A + I) D^-½
        x: Tensor = self.words[nodes] + self.kind(kinds)
        for block in self.blocks:
            x = block(x, adjacency, real)
        return x.sum(1) / real.sum(1, keepdim=True).clamp_min(1)
