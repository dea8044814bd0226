"""The encoder and heads while they train, over a table of the texts they read."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from rumorwatch_models.arrays import Array
from rumorwatch_models.corpora import Example
from rumorwatch_models.encoder.network import Encoder
from rumorwatch_models.encoder.tokens import PostTokenizer
from rumorwatch_models.heads import Heads
from rumorwatch_models.topics.lexicon import Lexicon
from rumorwatch_models.training.loop import (
    DEVICE,
    mixed_precision,
    padded,
    predict,
    tensor,
)


@dataclass(frozen=True)
class Indexed:
    """Examples as rows of the text table: post, parent and root, (examples, 3)."""

    texts: Array
    places: Tensor
    targets: Tensor


class Student(nn.Module):
    def __init__(self, backbone: Path, lexicon: Lexicon) -> None:
        super().__init__()
        self.encoder = Encoder(backbone).to(DEVICE).eval()
        self.heads = Heads(self.encoder.size, lexicon).to(DEVICE)
        self._lexicon = lexicon
        self._tokenizer = PostTokenizer(backbone)
        # The text table. Row 0 stands for no post, and its vector is zero.
        self._rows = {"": 0}
        self.tokens = self._tokenizer([""])
        named = predict(self.encoder, self._tokenizer(lexicon.topics))
        self.heads.stance.memory.memory.data.copy_(named[:, : self.encoder.meaning_size])

    def index(self, examples: list[Example], targets: object) -> Indexed:
        # A post's own empty text is read like any other, as it is when served.
        given = [(e.text or " ", e.parent, e.root) for e in examples]
        new = list({text: None for three in given for text in three if text not in self._rows})
        self._rows.update(zip(new, range(len(self._rows), len(self._rows) + len(new)), strict=True))
        self.tokens += self._tokenizer(new)
        texts = np.array([[self._rows[text] for text in three] for three in given])
        return Indexed(texts, tensor([e.place for e in examples]), tensor(targets))

    def vectors(self, *groups: Array) -> list[Tensor]:
        """The vectors of each array of text rows. A text is read once however often it appears."""
        rows, back = np.unique(np.concatenate([g.ravel() for g in groups]), return_inverse=True)
        order = np.argsort([len(self.tokens[row]) for row in rows])
        # Most posts are short; the few long ones are padded apart from them.
        cuts = [0.75] if DEVICE.type == "cuda" else [0.35, 0.65, 0.85]
        parts = filter(len, np.split(rows[order], [int(len(rows) * cut) for cut in cuts]))
        with mixed_precision(), parametrize.cached():
            read = [self.encoder(*padded([self.tokens[row] for row in part])) for part in parts]
        table = torch.cat(read).float()[tensor(np.argsort(order))] * tensor(rows > 0)[:, None]
        found = table[tensor(back)].split([group.size for group in groups])
        return [part.view(*group.shape, -1) for part, group in zip(found, groups, strict=True)]

    def read(self, examples: list[Example]) -> tuple[Tensor, Tensor, Tensor]:
        """The vectors (examples, 3, size), places and words of any number of examples."""
        found = self.index(examples, [])
        parts = np.array_split(found.texts, math.ceil(len(examples) / 128))
        return torch.cat([self.vectors(part)[0] for part in parts]), *self.plain(examples)

    def plain(self, examples: list[Example]) -> tuple[Tensor, Tensor]:
        """What needs no encoder: the places and the padded word ids."""
        words, _ = padded([self._lexicon.bag(example.text) for example in examples])
        return tensor([example.place for example in examples]), words
