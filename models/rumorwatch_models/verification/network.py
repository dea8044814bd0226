"""O_ce: the model that reads the evidence and the claim together."""

from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification

from rumorwatch_models import adapters
from rumorwatch_models.errors import ModelError
from rumorwatch_models.folder import ModelFolder

RANK = 8
_AS_VERDICTS = ("entailment", "contradiction", "neutral")


class PairModel(nn.Module):
    """An inference model with adapters, whose three classes are read as the verdicts."""

    order: Tensor

    def __init__(self, backbone: Path) -> None:
        super().__init__()
        self.backbone = AutoModelForSequenceClassification.from_pretrained(
            backbone, dtype=torch.float32
        )
        classes = self.backbone.config.label2id
        if set(classes) != set(_AS_VERDICTS):
            raise ModelError(f"The verifier's backbone needs {_AS_VERDICTS}, not {tuple(classes)}.")
        order = torch.tensor([classes[name] for name in _AS_VERDICTS])
        self.register_buffer("order", order, persistent=False)
        adapters.attach(self.backbone, RANK)

    @classmethod
    def load(cls, folder: ModelFolder) -> "PairModel":
        model = cls(folder.verifier_backbone())
        adapters.load(model, folder.verifier)
        adapters.merge(model)
        return model

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        logits: Tensor = self.backbone(ids, attention_mask=mask.long()).logits
        return logits.index_select(1, self.order)  # (pairs, verdicts)
