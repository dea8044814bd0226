"""The small graph that links a post's words to a target's, through ConceptNet."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rumorwatch_models.arrays import Array
from rumorwatch_models.text import words

NODES = 40
_POST_WORDS, _TARGET_WORDS = 12, 3
# What each node is to its pair. 0 is padding.
KINDS = TARGET, POST, NEIGHBOUR = 1, 2, 3


@dataclass(frozen=True)
class Commonsense:
    # The first concept is empty: id 0 is padding. With no others, every graph is empty.
    concepts: list[str]
    # By concept id, the few that it is most strongly related to.
    neighbours: list[list[int]]

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {concept: index for index, concept in enumerate(self.concepts)}

    @property
    def width(self) -> int:
        return NODES if len(self.concepts) > 1 else 1

    def graphs(self, pairs: Sequence[tuple[str, str]]) -> tuple[Array, Array, Array]:
        """For pairs of post and target: ids and kinds (n, nodes), and links (n, nodes, nodes)."""
        nodes, kinds = np.zeros((2, len(pairs), self.width), np.int64)
        links = np.zeros((len(pairs), self.width, self.width), bool)
        for row, (text, target) in enumerate(pairs if self.width > 1 else ()):
            found = self._nodes(text, target)
            nodes[row, : len(found)], kinds[row, : len(found)] = list(found), list(found.values())
            columns = {concept: column for column, concept in enumerate(found)}
            for concept, column in columns.items():
                linked = [columns[other] for other in self.neighbours[concept] if other in columns]
                links[row, column, [column, *linked]] = True
        return nodes, kinds, links | links.transpose(0, 2, 1)

    def _nodes(self, text: str, target: str) -> dict[int, int]:
        found: dict[int, int] = {}
        for kind, given, most in ((TARGET, target, _TARGET_WORDS), (POST, text, _POST_WORDS)):
            for concept in list(filter(None, map(self._ids.get, words(given))))[:most]:
                found.setdefault(concept, kind)
        # A neighbour that several words share is a path between them, so those come first.
        around = [other for concept in found for other in self.neighbours[concept]]
        for concept in sorted(around, key=lambda other: -around.count(other)):
            if len(found) < NODES:
                found.setdefault(concept, NEIGHBOUR)
        return found
