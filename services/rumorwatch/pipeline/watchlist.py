"""Which posts are about which targets, and the pair model's second reading of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rumorwatch.pipeline.labelling import Encoded, chunks, is_readable, rounded
from rumorwatch_models.arrays import Array, texts_array
from rumorwatch_models.labels import TARGET_STANCES
from rumorwatch_models.serving.interface import Inference, Versions
from rumorwatch_models.targets.gate import about
from rumorwatch_models.targets.names import spoken
from rumorwatch_models.text import READ_CHARACTERS


@dataclass(frozen=True, slots=True)
class _Target:
    vector: Array
    probe: Array


class Answer(NamedTuple):
    stance: str
    probability: float
    evidence: list[float]


def answers(probabilities: Array, evidence: Array) -> list[Answer]:
    return [
        Answer(TARGET_STANCES[each.argmax()], rounded(each.max()), seen.tolist())
        for each, seen in zip(probabilities, evidence, strict=True)
    ]


class Watchlist:
    """Holds each target's vector and probe, made once for a base model."""

    def __init__(self, models: Inference) -> None:
        self._models = models
        self._base = ""
        self._targets: dict[str, _Target] = {}

    def _ready(self, names: Sequence[str], versions: Versions) -> list[_Target]:
        if versions.base != self._base:
            self._base, self._targets = versions.base, {}
        if new := [name for name in dict.fromkeys(names) if name not in self._targets]:
            vectors = self._models.encode(texts_array(map(spoken, new))).vectors
            probes = self._models.probe(texts_array(new), vectors).probes
            self._targets.update(zip(new, map(_Target, vectors, probes), strict=True))
        return [self._targets[name] for name in names]

    def find(
        self, posts: Sequence[Encoded], names: Sequence[str], versions: Versions
    ) -> Iterator[tuple[Encoded, str]]:
        """The pairs worth a second reading. Every other post is `none` toward that target."""
        for some in chunks([each for each in posts if names and is_readable(each.post.text)]):
            probes = np.stack([target.probe for target in self._ready(names, versions)])
            texts = [each.post.text[:READ_CHARACTERS] for each in some]
            near = about(texts, np.stack([each.vector for each in some]), names, probes)
            yield from ((some[row], names[column]) for row, column in np.argwhere(near))

    def reread(
        self, pairs: Sequence[tuple[Encoded, str]], models: Inference, versions: Versions
    ) -> list[Answer]:
        """By these `models`, which may be adapted. Copies of a post are read once."""
        keys = [(each.post.text[:READ_CHARACTERS], name) for each, name in pairs]
        distinct = dict(zip(keys, pairs, strict=True))
        targets = self._ready([name for _, name in distinct], versions)
        vectors = [
            (p.vector, t.vector) for (p, _), t in zip(distinct.values(), targets, strict=True)
        ]
        answer = models.reread(np.array(list(distinct), object), np.array(vectors))
        read = dict(zip(distinct, answers(*answer), strict=True))
        return [read[key] for key in keys]
