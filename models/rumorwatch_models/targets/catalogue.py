"""What a model folder knows by name: the targets that it has labels on, and its concepts."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from rumorwatch_models.arrays import Array, pad
from rumorwatch_models.targets.commonsense import Commonsense
from rumorwatch_models.targets.names import target_key
from rumorwatch_models.text import words

BUCKETS, GRAMS = 2**15, 256


@dataclass(frozen=True)
class Catalogue:
    # The keys of the targets that have a head of their own.
    known: list[str]
    commonsense: Commonsense

    @classmethod
    def load(cls, path: Path) -> "Catalogue":
        saved = json.loads(path.read_bytes())
        return cls(saved["known"], Commonsense(**saved["commonsense"]))

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)), encoding="utf-8")

    def numbers(self, targets: Sequence[str]) -> Array:
        """Each target's place among the known ones, from 1; or 0."""
        places = {key: place for place, key in enumerate(self.known, 1)}
        return np.array([places.get(target_key(target), 0) for target in targets], np.int64)


def grams(texts: Sequence[str]) -> Array:
    """Hashed words and pieces of words, (texts, GRAMS). The pieces see inside hashtags."""
    rows = []
    for text in texts:
        spaced = [f" {word} " for word in words(text)]
        pieces = [word[at : at + 4] for word in spaced for at in range(len(word) - 3)]
        hashed = (1 + zlib.crc32(gram.encode()) % (BUCKETS - 1) for gram in spaced + pieces)
        rows.append(list(dict.fromkeys(hashed))[:GRAMS])
    return pad(rows, GRAMS)[0]
