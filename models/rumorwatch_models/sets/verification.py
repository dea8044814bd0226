"""Claims with their evidence, less every claim that a test set holds."""

import random
import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from rumorwatch_models.arrays import Array
from rumorwatch_models.corpora import DataFolder, Row
from rumorwatch_models.labels import VERDICTS
from rumorwatch_models.sets.labelled import in_slice, text_key

_TESTS = (
    *(f"fever-symmetric/{name}" for name in ("v0.1.full", "v0.2.dev", "v0.2.test")),
    "fever/test",
    "fever-adversarial/test",
    "fever-adversarial/triggers.test",
)
_NAME = re.compile(r"[A-Z]\w+(?: [A-Z]\w+)+")


@dataclass(frozen=True)
class Sets:
    fever: list[Row]
    train: list[Row]
    fever_dev: list[Row]
    contrastive_dev: list[Row]


def _claim_key(row: Row) -> str:
    return text_key(row["claim"])


def _undecided(rows: list[Row], decided: list[Row]) -> list[Row]:
    """FEVER gives these no evidence. Some get a passage on the same name, and some any passage."""
    chance = random.Random(0)
    about = defaultdict(list)
    for row in decided:
        if name := _NAME.search(row["claim"]):
            about[name[0]].append(row)
    near = [
        row | {"evidence": chance.choice(about[name[0]])["evidence"]}
        for row in rows
        if row["label"] == "not_enough_info" and (name := _NAME.search(row["claim"]))
        if about[name[0]]
    ]
    unrelated = [
        row | {"evidence": chance.choice(decided)["evidence"], "label": "not_enough_info"}
        for row in chance.sample(decided, len(decided) // 8)
    ]
    return near + unrelated


def split(data: DataFolder) -> Sets:
    tested = set(map(_claim_key, data.rows(*_TESTS)))

    def allowed(*names: str) -> list[Row]:
        return [row for row in data.rows(*names) if _claim_key(row) not in tested]

    rows, fever_dev = allowed("fever/train"), allowed("fever/dev")
    tested.update(map(_claim_key, fever_dev))
    fever = [row for row in rows if row["evidence"]]
    # VitaminC pairs one claim with evidence for and against it, so wording alone cannot solve it.
    vitaminc = allowed("vitaminc/real.test", "vitaminc/synthetic.test")
    contrastive = [row for row in vitaminc if not in_slice(row["page"], 12)]
    held_out = [row for row in vitaminc if in_slice(row["page"], 12)]
    return Sets(fever, fever + _undecided(rows, fever) + 2 * contrastive, fever_dev, held_out)


def verdicts(rows: list[Row]) -> Array:
    return np.array([VERDICTS.index(row["label"]) for row in rows])
