"""The optimisation loop that every stage shares."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from rumorwatch_models.arrays import Array, Rows, pad

log = logging.getLogger(__name__)

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_CHECKPOINT_SECONDS = 120


def tensor(values: Any) -> Tensor:
    return torch.as_tensor(values, device=DEVICE)


def padded(rows: Rows) -> tuple[Tensor, Tensor]:
    ids, mask = pad(rows)
    return tensor(ids), tensor(mask)


@contextmanager
def mixed_precision() -> Iterator[None]:
    # On a CPU the fused attention's gradient is four times slower than the plain one's. On a GPU,
    # cuDNN's compiles a kernel for each new shape, and every batch here has its own.
    kernels = [SDPBackend.MATH] + [SDPBackend.EFFICIENT_ATTENTION] * (DEVICE.type == "cuda")
    with torch.autocast(DEVICE.type, torch.bfloat16), sdpa_kernel(kernels):
        yield


def batches(lengths: Sequence[int] | Array, size: int) -> Iterator[Array]:
    """Endless shuffled batches of indices, each of similar lengths so that little is padding."""
    random, length = np.random.default_rng(0), np.asarray(lengths)
    while True:
        order = np.argsort(length * random.uniform(0.7, 1.3, len(length)))
        groups = np.array_split(order, math.ceil(len(order) / size))
        yield from (groups[index] for index in random.permutation(len(groups)))


def optimise(
    model: nn.Module,
    losses: Callable[[Any], Tensor],
    stream: Iterator[Any],
    steps: int,
    rate: float,
    checkpoint: Path | None = None,
) -> None:
    """AdamW with warm-up and linear decay, over batches of `stream`.

    A long run names a checkpoint: it then reports its progress, and resumes where it stopped.
    """
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(parameters, rate, fused=True)
    done, saved_at, running = 0, time.monotonic(), 0.0
    if checkpoint and checkpoint.exists():
        done, weights, moments = torch.load(checkpoint, map_location=DEVICE)
        model.load_state_dict(weights)
        optimiser.load_state_dict(moments)
    model.train()
    for step, batch in zip(range(1, steps + 1), stream, strict=False):
        if step <= done:
            continue
        share = step / (steps + 1)
        optimiser.param_groups[0]["lr"] = rate * min(share / 0.06, (1 - share) / 0.94)
        loss = losses(batch)
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        if not checkpoint:
            continue
        running += (loss.item() - running) / min(step - done, 50)
        if step % max(1, steps // 10) == 0:
            log.info("%s: step %d of %d, loss %.3f", checkpoint.stem, step, steps, running)
        if time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
            partial = checkpoint.with_suffix(".partial")
            torch.save((step, model.state_dict(), optimiser.state_dict()), partial)
            partial.replace(checkpoint)
            saved_at = time.monotonic()
    model.eval()
    if checkpoint:
        checkpoint.unlink(missing_ok=True)


@torch.no_grad()
def predict(model: Callable[[Tensor, Tensor], Tensor], rows: Rows) -> Tensor:
    """A model's outputs for token rows, computed in order of length."""
    order = np.argsort([len(row) for row in rows])
    size = 512 if DEVICE.type == "cuda" else 64
    with mixed_precision():
        outputs = [
            model(*padded([rows[index] for index in order[start : start + size]])).float()
            for start in range(0, len(order), size)
        ]
    return torch.cat(outputs)[tensor(np.argsort(order))]
