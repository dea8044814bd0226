"""Examples as the heads see them, through the served encoder and pair model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from rumorwatch_models.arrays import Array, texts_array
from rumorwatch_models.corpora import Example
from rumorwatch_models.heads import load_topics, own_inputs
from rumorwatch_models.serving.models import Models, as_read
from rumorwatch_models.sets.targets import Pair
from rumorwatch_models.targets.commonsense import Commonsense
from rumorwatch_models.targets.head import CLASSES, Pairs
from rumorwatch_models.targets.names import spoken
from rumorwatch_models.topics.network import TopicDiscourse

_CHUNK = 4_096


@dataclass(frozen=True)
class Threads:
    """Posts in context."""

    vectors: Tensor  # (posts, 3, size)
    places: Tensor
    words: Tensor
    features: Tensor  # θ and π


class Features:
    """Remembers what it has encoded and read, since many fits share the same texts.

    The heads are small, so they are fitted on the CPU wherever the encoder runs.
    """

    def __init__(self, models: Models) -> None:
        self.models = models
        self._vectors: dict[str, Array] = {}
        self._readings: dict[tuple[str, str], Array] = {}

    @cached_property
    def topics(self) -> TopicDiscourse:
        return load_topics(self.models.folder).requires_grad_(False)

    def vectors(self, texts: Sequence[str]) -> Array:
        new = [text for text in dict.fromkeys(texts) if text not in self._vectors]
        for start in range(0, len(new), _CHUNK):
            some = texts_array(new[start : start + _CHUNK])
            self._vectors.update(zip(some, self.models.encode(some).vectors, strict=True))
        return np.stack([self._vectors[text] for text in texts])

    def words(self, texts: Sequence[str]) -> Tensor:
        return torch.tensor(self.models.lexicon.bags(texts))

    def threads(self, examples: Sequence[Example]) -> Threads:
        texts = np.array([example.texts for example in examples], object)
        vectors = self.vectors(list(texts.flat)).reshape(*texts.shape, -1)
        places = [example.place for example in examples]
        words = self.words(list(texts.flat)).view(*texts.shape, -1)
        features = torch.cat([self.topics.features(some) for some in words.split(_CHUNK)])
        read = torch.tensor(as_read(texts, vectors))
        return Threads(read, torch.tensor(places), words[:, 0], features)

    def posts(self, examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
        """The inputs and words of posts on their own."""
        texts = [example.text for example in examples]
        words = self.words(texts)
        return own_inputs(self.topics, torch.tensor(self.vectors(texts)).float(), words), words

    def kept(self, parts: frozenset[str]) -> Tensor:
        """1 for each column of θ and π that these parts include, and 0 for the others."""
        lexicon = self.models.lexicon
        columns = ["topics"] * len(lexicon.topics) + ["discourse"] * len(lexicon.roles)
        return torch.tensor([float(column in parts) for column in columns])

    def pair_vectors(self, pairs: Sequence[Pair]) -> Array:
        texts = [text for pair in pairs for text in (pair.text, spoken(pair.target))]
        return self.vectors(texts).reshape(len(pairs), 2, -1)

    def pairs(self, pairs: Sequence[Pair], commonsense: Commonsense, read: bool) -> Pairs:
        """Without `read`, the pair model is not asked, and its logits are zeros."""
        texts = [(pair.text, pair.target) for pair in pairs]
        readings = np.zeros((len(pairs), CLASSES), np.float32)
        if read:
            if new := [pair for pair in dict.fromkeys(texts) if pair not in self._readings]:
                self._readings.update(zip(new, self.models.read(new), strict=True))
            readings[:] = [self._readings[pair] for pair in texts]
        arrays = self.pair_vectors(pairs).astype(np.float32), readings, *commonsense.graphs(texts)
        return Pairs(*map(torch.tensor, arrays))
