"""Labelled rows of one target, event or person, and the file of those that a model ships."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from rumorwatch_models.adaptation.rows import Rows
from rumorwatch_models.arrays import Array
from rumorwatch_models.errors import ModelError
from rumorwatch_models.labels import STANCES, TARGET_STANCES

Task = Literal["target", "rumor", "abuse", "stance"]
LABELS: dict[Task, tuple[str, ...]] = {
    "target": TARGET_STANCES,
    "rumor": ("no", "yes"),
    "abuse": ("no", "yes"),
    "stance": STANCES,
}

# With fewer posts, a stream says too little to adapt to.
FEWEST_POSTS = 50
# Two posts this near in meaning are copies.
_COPY = 0.97
_BLOCK = 1_024


@dataclass(frozen=True, eq=False)
class Domain:
    name: str
    rows: Rows
    labels: Array
    # The rows of a group, such as one decision covers, share their weight and their fold.
    groups: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    # Whether the active model has yet to learn from it.
    fresh: bool = True
    # For a target: its name, and that name's vector.
    target: str = ""
    named: Array | None = None

    def __post_init__(self) -> None:
        if len(self.groups) != len(self):
            object.__setattr__(self, "groups", np.arange(len(self)))

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, some: Array | slice) -> "Domain":
        return replace(
            self, rows=self.rows[some], labels=self.labels[some], groups=self.groups[some]
        )

    @staticmethod
    def joined(name: str, parts: Sequence["Domain"]) -> "Domain":
        labels = np.concatenate([part.labels for part in parts])
        return Domain(name, Rows.joined([part.rows for part in parts]), labels)

    @property
    def weights(self) -> Array:
        _, group, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
        return np.asarray(sizes[group] ** -0.5, np.float32)


def originals(meanings: Array) -> Array:
    """For each row, the first that it is a copy of, or itself."""
    first = np.arange(len(meanings))
    for start in range(0, len(meanings), _BLOCK):
        end = start + _BLOCK
        alike = meanings[start:end] @ meanings[:end].T >= _COPY
        first[start:end] = np.where(alike.any(1), alike.argmax(1), first[start:end])
    return np.minimum(first, np.arange(len(first)))


def distinct(meanings: Array) -> Array:
    """The rows that copy no earlier one. So a flood counts as one post."""
    return np.flatnonzero(originals(meanings) == np.arange(len(meanings)))


def save_domains(path: Path, domains: dict[Task, Sequence[Domain]]) -> None:
    """Vectors go in eight bits, and texts not at all."""
    tensors: dict[str, Array] = {}
    listed: list[list[str]] = []
    for task, some in domains.items():
        for domain in some:
            vectors, key = domain.rows.vectors.astype(np.float32), str(len(listed))
            steps = np.abs(vectors).max(0).clip(1e-6) / 127
            tensors |= {
                f"{key}.vectors": np.round(vectors / steps).astype(np.int8),
                f"{key}.steps": steps,
                f"{key}.evidence": domain.rows.evidence.astype(np.float16),
                f"{key}.labels": domain.labels.astype(np.int8),
            }
            if domain.named is not None:
                tensors[f"{key}.named"] = domain.named
            listed.append([task, domain.name, domain.target])
    partial = path.with_suffix(".partial")
    save_file(tensors, partial, {"domains": json.dumps(listed)})
    partial.chmod(0o644)
    partial.replace(path)


def load_domains(path: Path) -> dict[Task, list[Domain]]:
    if not path.is_file():
        raise ModelError(f"{path} is missing. `rumorwatch train` makes a whole model folder.")
    domains: dict[Task, list[Domain]] = {task: [] for task in LABELS}
    with safe_open(path, "np") as file:
        for key, (task, name, target) in enumerate(json.loads(file.metadata()["domains"])):
            vectors, steps, evidence, labels = (
                file.get_tensor(f"{key}.{part}")
                for part in ("vectors", "steps", "evidence", "labels")
            )
            texts = np.full(len(labels), "", object)
            rows = Rows(texts, vectors * steps, evidence.astype(np.float32), len(LABELS[task]))
            named = file.get_tensor(f"{key}.named") if target else None
            domains[task].append(Domain(name, rows, labels.astype(int), target=target, named=named))
    return domains
