"""The verifier, beside the same model with no debiasing and a product of experts."""

import random
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from rumorwatch_models.arrays import Array, texts_array
from rumorwatch_models.corpora import DataFolder, Row
from rumorwatch_models.evaluation.measures import SERVED, Table, accuracy
from rumorwatch_models.sets.verification import verdicts
from rumorwatch_models.training.features import Features
from rumorwatch_models.training.verifier import train_expert

_UNRELATED = 1_000


def _unrelated(rows: list[Row]) -> list[Row]:
    """Each claim with the evidence of another, drawn by chance."""
    drawn = random.Random(0).sample(rows, min(_UNRELATED + 1, len(rows)))
    return [
        row | {"evidence": other["evidence"], "label": "not_enough_info"}
        for row, other in pairwise(drawn)
    ]


def score_verifier(features: Features, data: DataFolder) -> Iterator[Table]:
    fever = data.rows("fever/test")
    tests = {
        "Symmetric v0.1": data.rows("fever-symmetric/v0.1.test"),
        "Adversarial": data.rows("fever-adversarial/test"),
        "FEVER test": fever,
        "climate": data.rows("climate-fever/test"),
        "covid": data.rows("covid-fact/test"),
        "unrelated": _unrelated(fever),
    }
    rows = [row for some in tests.values() for row in some]
    evidence = texts_array(" ".join(row["evidence"]) for row in rows)
    answer = features.models.verify(texts_array(row["claim"] for row in rows), evidence)
    scores = {
        SERVED: answer.debiased,
        "not debiased": answer.plain,
        "product of experts": train_expert(data, features.models.folder)(rows),
    }
    gold, names = verdicts(rows), np.repeat(list(tests), list(map(len, tests.values())))
    part = {name: names == name for name in tests}
    hard = part["FEVER test"] & ((answer.claim_only > 0.5) != (gold == 0))
    several = part["FEVER test"] & np.array([len(row["evidence"]) > 1 for row in rows])

    def two_way(each: Array, chosen: Array) -> float:
        return accuracy(gold[chosen], each[chosen, :2].argmax(1))

    def three_way(each: Array, chosen: Array) -> float:
        return accuracy(gold[chosen], each[chosen].argmax(1))

    columns = {name: part[name] for name in list(tests)[:3]}
    columns |= {"its Hard rows": hard, "several sentences": several, "both": hard & several}
    yield Table(
        "Verifier: accuracy on supports against refutes, on FEVER and its variants",
        list(columns),
        {name: [two_way(each, c) for c in columns.values()] for name, each in scores.items()},
    )
    yield Table(
        "Verifier: accuracy on real-world claims, on all three verdicts, and on unrelated evidence",
        [
            "Climate-FEVER",
            "COVID-Fact",
            "Climate-FEVER, three-way",
            "FEVER test, three-way",
            "unrelated",
        ],
        {
            name: [
                *(two_way(each, part[test] & (gold < 2)) for test in ("climate", "covid")),
                *(three_way(each, part[test]) for test in ("climate", "FEVER test", "unrelated")),
            ]
            for name, each in scores.items()
        },
    )
