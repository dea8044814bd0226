"""A logistic regression over dense inputs and a bag of words."""

from torch import Tensor, nn


class Line(nn.Module):
    def __init__(self, inputs: int, words: int, classes: int) -> None:
        super().__init__()
        self.dense = nn.Linear(inputs, classes)
        self.lexical = nn.Embedding(words, classes)
        for parameter in self.parameters():
            nn.init.zeros_(parameter)

    def forward(self, inputs: Tensor, words: Tensor) -> Tensor:
        """Inputs (n, inputs) and padded word ids (n, words) give logits (n, classes)."""
        known = (words > 0).float()
        values = known / known.sum(-1, keepdim=True).clamp_min(1).sqrt()
        logits: Tensor = self.dense(inputs) + (self.lexical(words) * values[..., None]).sum(1)
        return logits
