"""Low-rank adapters, and the files that hold only what was trained."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.functional import linear

# On a CPU a backbone's dropout takes a fifth of the time, and low rank restrains enough.
NO_DROPOUT: dict[str, Any] = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}


class Adapted(nn.Module):
    """W + BA. B starts at zero, so training starts from the backbone itself.

    The two are applied apart: adding them first would cost a gradient the size of W.
    """

    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias
        self.down = nn.Parameter(torch.randn(rank, layer.in_features) * layer.in_features**-0.5)
        self.up = nn.Parameter(torch.zeros(layer.out_features, rank))

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias) + linear(linear(x, self.down), self.up)

    def merged(self) -> nn.Linear:
        layer = nn.Linear(self.down.shape[1], len(self.up), device="meta")
        layer.weight, layer.bias = nn.Parameter(self.weight + self.up @ self.down), self.bias
        return layer


def attach(backbone: nn.Module, rank: int) -> None:
    """Freezes a transformer's matrices and adapts its linear layers; biases and norms train."""
    for parameter in backbone.parameters():
        parameter.requires_grad_(parameter.ndim == 1)
    for name, layer in list(backbone.named_modules()):
        if isinstance(layer, nn.Linear):
            backbone.set_submodule(name, Adapted(layer, rank))


@contextmanager
def upper_layers_only(backbone: nn.Module) -> Iterator[None]:
    """No gradient reaches the lowest third meanwhile, which saves a sixth of the time."""
    layers = list(backbone.get_submodule("encoder.layer").children())
    upper = set(nn.ModuleList(layers[len(layers) // 3 :]).parameters())
    held = [value for value in backbone.parameters() if value.requires_grad and value not in upper]
    for parameter in held:
        parameter.requires_grad_(False)
    yield
    for parameter in held:
        parameter.requires_grad_(True)


def merge(model: nn.Module) -> None:
    for name, layer in list(model.named_modules()):
        if isinstance(layer, Adapted):
            model.set_submodule(name, layer.merged())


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
