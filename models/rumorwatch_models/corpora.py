"""The public data sets of a data folder, and the rules on what is kept for testing."""

import gzip
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rumorwatch_models.errors import ModelError
from rumorwatch_models.labels import Place

Row = dict[str, Any]

TEST_EVENTS = ("sydneysiege", "germanwings-crash")
TRAINING_EVENTS = ("charliehebdo", "ferguson", "ottawashooting")
ROOTS_ONLY_EVENTS = ("ebola-essien", "gurlitt", "prince-toronto", "putinmissing")


@dataclass(frozen=True)
class Example:
    """A post in context. Its parent and root are empty where it has none apart from them."""

    text: str
    parent: str
    root: str
    place: Place
    row: Row

    @property
    def texts(self) -> tuple[str, str, str]:
        return self.text, self.parent, self.root


@dataclass(frozen=True)
class DataFolder:
    path: Path

    @property
    def graph(self) -> Path:
        return self.path / "conceptnet" / "edges.tsv.gz"

    def rows(self, *names: str) -> list[Row]:
        found: list[Row] = []
        for name in names:
            file = self.path / f"{name}.jsonl.gz"
            if not file.is_file():
                raise ModelError(f"{file} is missing. docs/training.md lists the files needed.")
            with gzip.open(file, "rt", encoding="utf-8") as lines:
                found.extend(map(json.loads, lines))
        return found

    def examples(self, *names: str) -> list[Example]:
        """Rows with their context; a row outside any conversation is a root."""
        return [example for name in names for example in _in_context(self.rows(name))]

    def pheme(self, *events: str) -> list[Example]:
        return self.examples(*(f"pheme/{event}" for event in events))


def _in_context(rows: list[Row]) -> list[Example]:
    texts = {row["id"]: row["text"] for row in rows}
    examples = []
    for row in rows:
        parent, root = row.get("parent_id"), row.get("conversation_id")
        if parent is None:
            examples.append(Example(row["text"], "", "", Place.ROOT, row))
        elif parent == root:
            examples.append(Example(row["text"], "", texts[root], Place.REPLY_TO_ROOT, row))
        else:
            context = texts.get(parent, ""), texts[root]
            examples.append(Example(row["text"], *context, Place.DEEPER, row))
    return examples
