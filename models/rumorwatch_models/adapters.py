"""Low-rank adapters, and the files that hold only what was trained."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.utils import parametrize


class LowRank(nn.Module):
    """W + BA. B starts at zero, so training starts from the backbone itself."""

    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.randn(rank, layer.in_features) * layer.in_features**-0.5)
        self.up = nn.Parameter(torch.zeros(layer.out_features, rank))

    def forward(self, weight: Tensor) -> Tensor:
        return weight + self.up @ self.down


def attach(backbone: nn.Module, rank: int) -> None:
    """Freezes a transformer's matrices and adapts its linear layers; biases and norms train."""
    for parameter in backbone.parameters():
        parameter.requires_grad_(parameter.ndim == 1)
    for layer in list(backbone.modules()):
        if isinstance(layer, nn.Linear):
            parametrize.register_parametrization(layer, "weight", LowRank(layer, rank))


def merge(model: nn.Module) -> None:
    for layer in list(model.modules()):
        if parametrize.is_parametrized(layer):
            parametrize.remove_parametrizations(layer, "weight")


def _trained(model: nn.Module) -> dict[str, Tensor]:
    frozen = {name for name, value in model.named_parameters() if not value.requires_grad}
    return {name: value for name, value in model.state_dict().items() if name not in frozen}


def save(model: nn.Module, path: Path, metadata: dict[str, str] | None = None) -> None:
    """Writes what was trained, in half precision. The file appears whole or not at all."""
    tensors = {name: value.cpu().half().contiguous() for name, value in _trained(model).items()}
    partial = path.with_suffix(".partial")
    save_file(tensors, partial, metadata)
    partial.chmod(0o644)
    partial.replace(path)


def load(model: nn.Module, path: Path) -> None:
    frozen = {n: value for n, value in model.named_parameters() if not value.requires_grad}
    model.load_state_dict(frozen | load_file(path))
    model.eval()
