"""Examples with their labels, and fixed ways to cut and draw them."""

import random
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from rumorwatch_models.corpora import DataFolder, Example
from rumorwatch_models.labels import Place

T = TypeVar("T")

# Marks that tell which set a post came from, and nothing about the post.
_SET_MARKS = re.compile(r"#SemST|pic\.twitter\.com/\S+|—[^—]*\(@\w+\)[^—]*$", re.IGNORECASE)


@dataclass(frozen=True)
class Labelled:
    examples: list[Example]
    labels: list[int]

    @classmethod
    def of(cls, pairs: Iterable[tuple[Example, int]]) -> "Labelled":
        listed = list(pairs)
        return cls([example for example, _ in listed], [label for _, label in listed])

    def pairs(self) -> list[tuple[Example, int]]:
        return list(zip(self.examples, self.labels, strict=True))

    def __add__(self, other: "Labelled") -> "Labelled":
        return Labelled(self.examples + other.examples, self.labels + other.labels)

    def evened(self) -> "Labelled":
        """Halfway to balanced: rare classes are repeated, and do not drown the common one."""
        counts, chance = Counter(self.labels), random.Random(0)
        most = max(counts.values())
        return Labelled.of(
            pair
            for pair in self.pairs()
            for _ in range(int((most / counts[pair[1]]) ** 0.5 + chance.random()))
        )


def alone(text: str) -> Example:
    return Example(text, "", "", Place.ROOT, {})


def unmarked(text: str) -> str:
    return _SET_MARKS.sub("", text)


def single_posts(data: DataFolder, *names: str) -> list[Example]:
    return [replace(alone(unmarked(row["text"])), row=row) for row in data.rows(*names)]


def sample(items: Sequence[T], most: int) -> list[T]:
    return random.Random(0).sample(items, min(most, len(items)))


def in_slice(key: str, one_in: int) -> bool:
    """A fixed, even slice of any set of keys."""
    return zlib.crc32(key.encode()) % one_in == 0


def text_key(text: str) -> str:
    """The same for two texts that differ only in case, spacing or punctuation."""
    return re.sub(r"\W", "", text.lower())
