"""A conversation's rumor probability, from its root and the stances of the replies so far."""

import torch
from torch import Tensor, nn

from rumorwatch_models.labels import STANCES

# Shares are taken as if this many neutral replies were already there, so one reply decides little.
_NEUTRAL_REPLIES = 4


class RumorHead(nn.Module):
    def __init__(self, vector_size: int) -> None:
        super().__init__()
        self.root = nn.Sequential(nn.Dropout(0.1), nn.Linear(vector_size, 1), nn.Flatten(0))
        # Fitted on held-out conversations: on those it learned from, the root looks infallible.
        self.weigh = nn.Linear(1 + len(STANCES), 1)

    def signs(self, roots: Tensor, tallies: Tensor) -> Tensor:
        """The root's logit, then the share of each stance; (n, 1 + stances)."""
        shares = tallies / (tallies.sum(-1, keepdim=True) + _NEUTRAL_REPLIES)
        return torch.cat([self.root(roots)[:, None], 4 * shares], -1)

    def forward(self, roots: Tensor, tallies: Tensor) -> Tensor:
        """Roots (n, size) and counts of replies by stance (n, stances) give probabilities (n,)."""
        return torch.sigmoid(self.weigh(self.signs(roots, tallies)))[:, 0]
