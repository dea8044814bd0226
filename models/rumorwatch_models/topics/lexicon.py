"""The topic model's vocabulary, and the names of its topics and roles."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from rumorwatch_models.arrays import Array, pad
from rumorwatch_models.text import cues, words

MAX_WORDS = 48
NO_TOPIC = "other"


@dataclass(frozen=True)
class Lexicon:
    # The first word is empty: id 0 is padding.
    words: list[str]
    # Those of the words that mark discourse and say nothing of a topic.
    stop_words: list[str]
    topics: list[str]
    roles: list[str]

    @classmethod
    def load(cls, path: Path) -> "Lexicon":
        return cls(**json.loads(path.read_bytes()))

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), ensure_ascii=False), encoding="utf-8")

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words)}

    @cached_property
    def is_stop(self) -> Array:
        """By word id. Padding counts as a stop word."""
        return np.isin(self.words, self.stop_words)

    def bag(self, text: str) -> list[int]:
        """The ids of a post's cues and first known words."""
        found = words(text)
        return list(filter(None, map(self.ids.get, cues(found) + found)))[:MAX_WORDS]

    def bags(self, texts: Iterable[str]) -> Array:
        """Padded ids, (texts, MAX_WORDS). A repeated text is read once."""
        rows: dict[str, int] = {}
        positions = [rows.setdefault(text, len(rows)) for text in texts]
        return np.asarray(pad([self.bag(text) for text in rows], MAX_WORDS)[0][positions])
