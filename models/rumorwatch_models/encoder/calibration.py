"""Fixed int8 steps for the encoder's activations.

Dynamic quantisation takes its scale from the batch, so a post's labels would depend on its
neighbours. Fixed steps make them a function of the post alone. A few channels carry outliers, so
each channel has its own step, folded into the weights (SmoothQuant, Xiao et al., 2023).
"""

import torch
from torch import Tensor, nn

from rumorwatch_models.encoder.network import Encoder

# How much of a channel's range moves from the activations into the weights.
_BALANCES = (0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)


def quantize(weight: Tensor, steps: Tensor, top: int = 127) -> tuple[Tensor, Tensor]:
    """Integer weights (out, in) within ±top for inputs counted in steps, and each row's scale."""
    folded = weight * steps
    scale = folded.abs().amax(1).clamp_min(1e-12) / top
    return (folded / scale[:, None]).round(), scale


@torch.no_grad()
def calibrate(encoder: Encoder, ids: Tensor, mask: Tensor) -> None:
    """Sets the encoder's steps from a batch of typical posts."""
    steps: list[Tensor] = []

    def watch(layers: list[nn.Linear]) -> torch.utils.hooks.RemovableHandle:
        weight = torch.cat([layer.weight for layer in layers])
        return layers[0].register_forward_pre_hook(
            lambda _, inputs: steps.append(_best_steps(inputs[0][mask], weight))
        )

    hooks = [watch(layers) for layers in encoder.products()]
    encoder.eval()(ids, mask)
    for hook in hooks:
        hook.remove()
    encoder.input_steps.copy_(torch.cat(steps))


def _best_steps(inputs: Tensor, weight: Tensor) -> Tensor:
    peak = inputs.abs().amax(0).clamp_min(0.05)  # (in,)
    exact = inputs @ weight.T

    def steps_at(balance: float) -> Tensor:
        shape = peak**balance / weight.abs().amax(0) ** (1 - balance)
        return shape * (peak / shape).max() / 127

    def error(steps: Tensor) -> float:
        integers, scale = quantize(weight, steps)
        return float(((inputs / steps).round() @ integers.T * scale - exact).square().mean())

    return min(map(steps_at, _BALANCES), key=error)
