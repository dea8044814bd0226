"""The topic model's vocabulary, and the names of its topics and roles."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from rumorwatch_models.text import words

MAX_WORDS = 48


@dataclass(frozen=True)
class Lexicon:
    # The first word is empty: id 0 is padding.
    words: list[str]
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

    def bag(self, text: str) -> list[int]:
        """The ids of a post's first known words."""
        return list(filter(None, map(self._ids.get, words(text))))[:MAX_WORDS]
