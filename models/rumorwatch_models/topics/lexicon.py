"""The topic model's vocabulary, and the names of its topics and roles."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from rumorwatch_models.arrays import Array
from rumorwatch_models.text import words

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
    def _ids(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words)}

    @cached_property
    def is_stop(self) -> Array:
        """By word id. Padding counts as a stop word."""
        return np.isin(self.words, self.stop_words)

    def name_topics(self, topics: Array, words: Array) -> Array:
        """With no known content word to go on, the network's topic would be arbitrary."""
        blank = self.is_stop[words].reshape(len(words), -1).all(1)
        return np.array([*self.topics, NO_TOPIC], object)[np.where(blank, -1, topics)]

    def bag(self, text: str) -> list[int]:
        """The ids of a post's first known words."""
        return list(filter(None, map(self._ids.get, words(text))))[:MAX_WORDS]
