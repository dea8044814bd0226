"""The verifier, with and without debiasing."""

from collections.abc import Iterator

from rumorwatch_models.arrays import texts_array
from rumorwatch_models.corpora import DataFolder
from rumorwatch_models.evaluation.measures import SERVED, Table, accuracy
from rumorwatch_models.labels import VERDICTS
from rumorwatch_models.training.features import Features

_TESTS = {
    "FEVER-Symmetric v0.1": "fever-symmetric/v0.1.test",
    "FEVER-Adversarial": "fever-adversarial/test",
    "FEVER test": "fever/test",
}


def score_verifier(features: Features, data: DataFolder) -> Iterator[Table]:
    table = Table("Verifier: accuracy on supports against refutes", list(_TESTS))
    for rows in map(data.rows, _TESTS.values()):
        claims = texts_array(row["claim"] for row in rows)
        answer = features.models.verify(
            claims, texts_array(" ".join(row["evidence"]) for row in rows)
        )
        gold = [VERDICTS.index(row["label"]) for row in rows]
        for name, scores in ((SERVED, answer.debiased), ("not debiased", answer.plain)):
            table.rows.setdefault(name, []).append(accuracy(gold, scores[:, :2].argmax(1)))
    yield table
