"""A conversation's rumor logit, from its root and the stances of the replies so far."""

import torch
from torch import Tensor, nn

from rumorwatch_models.labels import STANCES

# Shares are taken as if this many neutral replies were already there, so one reply decides little.
_NEUTRAL_REPLIES = 4


class RumorHead(nn.Module):
    def __init__(self, vector_size: int) -> None:
        super().__init__()
        self.root = nn.Sequential(nn.Dropout(0.1), nn.Linear(vector_size, 1))
        self.crowd = nn.Linear(len(STANCES), 1, bias=False)
        nn.init.zeros_(self.crowd.weight)

    def forward(self, roots: Tensor, tallies: Tensor) -> Tensor:
        """Roots (n, size) and counts of replies by stance (n, stances) give logits (n,)."""
        shares = tallies / (tallies.sum(-1, keepdim=True) + _NEUTRAL_REPLIES)
        # Shares are small numbers; the factor lets their weights learn as fast as the root's.
        return torch.squeeze(self.root(roots) + self.crowd(10 * shares), -1)
