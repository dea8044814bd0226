"""An adapted model version: numbers alone, small enough to travel with a request."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from rumorwatch_models.adaptation.domains import LABELS, Task
from rumorwatch_models.adaptation.picker import TopicPicker
from rumorwatch_models.adaptation.rows import Rows, evidence_of
from rumorwatch_models.adaptation.shift import Shift, shifted
from rumorwatch_models.arrays import Array, softmax
from rumorwatch_models.targets.names import target_key

TOPICS = "topics"


def subject_of(target: str) -> str:
    """The other subjects are TOPICS and the names of the other tasks."""
    return f"target {target_key(target)}"


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:12]


def _tensors(part: Shift | TopicPicker) -> dict[str, Array]:
    values = {each.name: getattr(part, each.name) for each in fields(part)}
    return {
        name: _as_bytes(value) if isinstance(value, list) else np.ascontiguousarray(value)
        for name, value in values.items()
    }


def _as_bytes(value: object) -> Array:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


@dataclass(frozen=True, eq=False)
class Adaptation:
    # The version of the model folder that it adapts. It means nothing above any other.
    base: str
    # By subject.
    shifts: Mapping[str, Shift] = field(default_factory=dict)
    topics: TopicPicker | None = None

    @property
    def parts(self) -> dict[str, Shift | TopicPicker]:
        return dict(sorted(self.shifts.items())) | ({TOPICS: self.topics} if self.topics else {})

    @cached_property
    def packed(self) -> bytes:
        tensors = {
            f"{number}.{name}": value
            for number, part in enumerate(self.parts.values())
            for name, value in _tensors(part).items()
        }
        return save(tensors | {"0.contents": _as_bytes([self.base, list(self.parts)])})

    @classmethod
    def unpack(cls, packed: bytes) -> "Adaptation":
        numbered: dict[int, dict[str, Any]] = {}
        for key, value in load(packed).items():
            number, name = key.split(".")
            read = json.loads(value.tobytes()) if value.dtype == np.uint8 else value
            numbered.setdefault(int(number), {})[name] = read
        base, subjects = numbered[0].pop("contents")
        parts = {subject: numbered[number] for number, subject in enumerate(subjects)}
        topics = TopicPicker(**parts.pop(TOPICS)) if TOPICS in parts else None
        adaptation = cls(base, {subject: Shift(**part) for subject, part in parts.items()}, topics)
        vars(adaptation)["packed"] = packed
        return adaptation

    @cached_property
    def version(self) -> str:
        return _digest(self.packed)

    @cached_property
    def digests(self) -> dict[str, str]:
        """By subject. Two versions answer alike on one whose digest they share."""
        return {
            subject: _digest(*(value.tobytes() for value in _tensors(part).values()))
            for subject, part in self.parts.items()
        }

    def answer(self, task: Task, texts: Array, vectors: Array, probabilities: Array) -> Array:
        """The base model's probabilities, adapted."""
        if task not in self.shifts:
            return probabilities
        rows = Rows(texts, vectors, evidence_of(probabilities), len(LABELS[task]))
        adapted = softmax(self.shifts[task].logits(rows))
        return adapted[:, 1] if probabilities.ndim == 1 else adapted

    def toward(self, texts: Array, vectors: Array, evidence: Array) -> Array:
        """Texts (pairs, 2) are of post and target, and vectors are the posts'."""
        rows = Rows(texts[:, 0], vectors, evidence, len(LABELS["target"]))
        logits = rows.logits.copy()
        for target in set(texts[:, 1]):
            own = texts[:, 1] == target
            logits[own] = shifted(self.shifts.get(subject_of(target)), rows[own])
        return softmax(logits)
