"""Fitting a line to convergence."""

import math
from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, embedding_bag, pad

from rumorwatch_models.lines import Line


def minimise(parameters: Iterable[nn.Parameter], loss: Callable[[], Tensor]) -> None:
    optimiser = torch.optim.LBFGS(
        list(parameters), max_iter=80, history_size=10, line_search_fn="strong_wolfe"
    )

    def step() -> Tensor:
        optimiser.zero_grad()
        value = loss()
        value.backward()
        return value

    optimiser.step(step)


def surprise(logits: Tensor, answers: Tensor) -> Tensor:
    """Summed cross-entropy. A single logit is that of the second of two classes."""
    return cross_entropy(
        pad(logits, (answers.shape[1] - logits.shape[1], 0)), answers, reduction="sum"
    )


def fit_line(
    line: Line,
    inputs: Tensor,
    words: Tensor,
    answers: Tensor,
    dense: float,
    lexical: float,
    offsets: Tensor | float = 0,
) -> None:
    """Answers are probabilities, times their row's weight. The line's logits add to `offsets`.

    `dense` and `lexical` are the L2 costs of those weights.
    """
    # The same sum as Line.forward with the padding left out, which is most of a whole set.
    counts = (words > 0).sum(-1)
    ids, starts = words[words > 0], counts.cumsum(0) - counts
    values = counts.clamp_min(1).rsqrt()[:, None]

    def loss() -> Tensor:
        logits = line.dense(inputs) + values * embedding_bag(
            ids, line.lexical.weight, starts, mode="sum"
        )
        cost = (
            dense * line.dense.weight.square().sum() + lexical * line.lexical.weight.square().sum()
        )
        return (surprise(offsets + logits, answers) + cost / 2) / math.sqrt(len(answers))

    minimise(line.parameters(), loss)


@torch.no_grad()
def rescale(line: Line, scale: float, shift: float) -> None:
    """Makes the line give `scale` times its logits, plus `shift`."""
    for parameter in line.parameters():
        parameter.mul_(scale)
    line.dense.bias.add_(shift)
