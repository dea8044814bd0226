"""The encoder in torch: a BERT backbone with adapters, pooled into one vector."""

from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import BertModel

from rumorwatch_models import adapters
from rumorwatch_models.encoder.vectors import TRAITS
from rumorwatch_models.folder import ModelFolder

RANK = 32


class Encoder(nn.Module):
    """A post's vector is its meaning, then its traits.

    The meaning has unit length and stays close to the backbone's own sentence vector, so that it
    can match claims. The traits are free to hold whatever the heads need.
    """

    input_steps: Tensor

    def __init__(self, backbone: Path) -> None:
        super().__init__()
        self.backbone = BertModel.from_pretrained(
            backbone, add_pooling_layer=False, dtype=torch.float32, **adapters.NO_DROPOUT
        )
        self.meaning_size: int = self.backbone.config.hidden_size
        self.size = self.meaning_size + TRAITS
        self.traits = nn.Linear(2 * self.meaning_size, TRAITS)
        # One int8 step for each input channel of each matrix product; see calibration.py.
        channels = sum(layers[0].in_features for layers in self.products())
        self.register_buffer("input_steps", torch.ones(channels))
        adapters.attach(self.backbone, RANK)

    @classmethod
    def load(cls, folder: ModelFolder) -> "Encoder":
        encoder = cls(folder.backbone("encoder"))
        adapters.load(encoder, folder.encoder)
        adapters.merge(encoder)
        return encoder

    def products(self) -> list[list[nn.Linear]]:
        """The merged backbone's linear layers in running order, grouped by shared input."""
        layers = [layer for layer in self.backbone.modules() if isinstance(layer, nn.Linear)]
        blocks = (layers[start : start + 6] for start in range(0, len(layers), 6))
        return [
            group for q, k, v, o, up, down in blocks for group in ([q, k, v], [o], [up], [down])
        ]

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        # A ready 4-D mask keeps transformers from reading it back, which a CUDA graph forbids.
        states = self.backbone(ids, attention_mask=mask[:, None, None, :]).last_hidden_state
        mean = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)  # (posts, hidden)
        traits = torch.tanh(self.traits(torch.cat([states[:, 0], mean], -1)))
        return torch.cat([nn.functional.normalize(mean, dim=-1), traits], -1)  # (posts, size)
