"""A conversation's rumor probability, from its root and from what the replies so far do."""

import torch
from torch import Tensor, nn

from rumorwatch_models.labels import ROLES, STANCES
from rumorwatch_models.lines import Line

# Shares are taken as if this many neutral replies were already there, so one reply decides little.
_NEUTRAL_REPLIES = 4


def shares(tallies: Tensor) -> Tensor:
    """Counts of replies by stance and then by role (n, stances + roles), as shares of all."""
    replies = tallies[:, : len(STANCES)].sum(-1, keepdim=True)
    return tallies / (replies + _NEUTRAL_REPLIES)


class RumorHead(nn.Module):
    def __init__(self, inputs: int, words: int) -> None:
        super().__init__()
        self.root = Line(inputs, words, 1)
        # Fitted apart: on the conversations that the encoder learned from, the root looks
        # infallible and the replies would get no weight.
        self.replies = nn.Linear(len(STANCES) + ROLES, 1)

    def forward(self, inputs: Tensor, words: Tensor, tallies: Tensor) -> Tensor:
        """The root's inputs and word ids, and the replies' tallies, give logits (n,)."""
        return torch.squeeze(self.root(inputs, words) + self.replies(shares(tallies)), 1)
