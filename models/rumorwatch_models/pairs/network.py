"""A model that reads two texts together: CLEVER's O_ce, and the reader of posts for targets."""

from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification

from rumorwatch_models import adapters
from rumorwatch_models.errors import ModelError
from rumorwatch_models.folder import ModelFolder, Part

RANK = 8
_AS_VERDICTS = ("entailment", "contradiction", "neutral")


class PairModel(nn.Module):
    """An inference model with adapters, whose classes are the verdicts, or the target stances."""

    order: Tensor

    def __init__(self, backbone: Path) -> None:
        super().__init__()
        self.backbone = AutoModelForSequenceClassification.from_pretrained(
            backbone, dtype=torch.float32, **adapters.NO_DROPOUT
        )
        classes = self.backbone.config.label2id
        if set(classes) != set(_AS_VERDICTS):
            raise ModelError(f"The verifier's backbone needs {_AS_VERDICTS}, not {tuple(classes)}.")
        order = torch.tensor([classes[name] for name in _AS_VERDICTS])
        self.register_buffer("order", order, persistent=False)
        adapters.attach(self.backbone, RANK)

    @classmethod
    def load(cls, folder: ModelFolder, part: Part) -> "PairModel":
        model = cls(folder.backbone(part))
        adapters.load(model, folder.parts[part][0])
        adapters.merge(model)
        return model

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        logits: Tensor = self.backbone(ids, attention_mask=mask.long()).logits
        return logits.index_select(1, self.order)  # (pairs, verdicts)
