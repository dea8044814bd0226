"""The encoder while it trains: a table of the texts it reads, and a throwaway head a task."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from rumorwatch_models.arrays import Array
from rumorwatch_models.corpora import Example
from rumorwatch_models.encoder.network import Encoder
from rumorwatch_models.encoder.tokens import PostTokenizer
from rumorwatch_models.encoder.vectors import TRAITS
from rumorwatch_models.labels import TARGET_STANCES
from rumorwatch_models.stance.head import StanceNetwork
from rumorwatch_models.training.loop import DEVICE, mixed_precision, padded, tensor

BINARY_TASKS = ("abuse", "rumor", "checkable")


@dataclass(frozen=True)
class Indexed:
    """Examples as rows of the text table: post, parent and root, (examples, 3)."""

    texts: Array
    places: Tensor
    answers: Tensor


class Student(nn.Module):
    def __init__(self, backbone: Path) -> None:
        super().__init__()
        self.encoder = Encoder(backbone).eval()
        size = self.encoder.size
        self.stance = StanceNetwork(size, topics=1)
        self.binary = nn.Sequential(nn.Dropout(0.1), nn.Linear(size, len(BINARY_TASKS)))
        self.target = nn.Linear(size + TRAITS, len(TARGET_STANCES))
        self.to(DEVICE)
        self._tokenizer = PostTokenizer(backbone)
        # The text table. Row 0 stands for no post, and its vector is zero.
        self._rows = {"": 0}
        self.tokens = self._tokenizer([""])

    def index(self, examples: list[Example], answers: object) -> Indexed:
        # A post's own empty text is read like any other, as it is when served.
        given = [(e.text or " ", e.parent, e.root) for e in examples]
        new = list({text: None for three in given for text in three if text not in self._rows})
        self._rows.update(zip(new, range(len(self._rows), len(self._rows) + len(new)), strict=True))
        self.tokens += self._tokenizer(new)
        texts = np.array([[self._rows[text] for text in three] for three in given])
        return Indexed(texts, tensor([e.place for e in examples]), tensor(answers))

    def vectors(self, *groups: Array) -> list[Tensor]:
        """The vectors of each array of text rows. A text is read once however often it appears."""
        rows, back = np.unique(np.concatenate([g.ravel() for g in groups]), return_inverse=True)
        order = np.argsort([len(self.tokens[row]) for row in rows])
        # Most posts are short; the few long ones are padded apart from them.
        cuts = [0.75] if DEVICE.type == "cuda" else [0.25, 0.5, 0.7, 0.85, 0.95]
        parts = filter(len, np.split(rows[order], [int(len(rows) * cut) for cut in cuts]))
        with mixed_precision():
            read = [self.encoder(*padded([self.tokens[row] for row in part])) for part in parts]
        table = torch.cat(read).float()[tensor(np.argsort(order))] * tensor(rows > 0)[:, None]
        found = table[tensor(back)].split([group.size for group in groups])
        return [part.view(*group.shape, -1) for part, group in zip(found, groups, strict=True)]

    def toward(self, posts: Tensor, targets: Tensor) -> Tensor:
        """Logits of stance toward a target, which teach the traits praise and blame."""
        meaning, traits = (posts * targets).split([self.encoder.meaning_size, TRAITS], -1)
        logits: Tensor = self.target(torch.cat([32 * meaning, traits, posts[:, -TRAITS:]], -1))
        return logits
