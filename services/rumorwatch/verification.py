"""Verdicts on rows of a claim and its evidence."""

from collections.abc import Iterable
from typing import Any

from rumorwatch.errors import BadRecordError
from rumorwatch.records import DeadLetter, Record, read_id, read_text, required
from rumorwatch_models.arrays import texts_array
from rumorwatch_models.labels import VERDICTS
from rumorwatch_models.serving.interface import Inference

_MAX_CLAIM = 1_000
_MAX_EVIDENCE = 50_000


def _read_row(record: Record) -> tuple[str | int, str, str]:
    fields = record.fields()
    if read_id("id", fields.get("id")) is None:
        raise BadRecordError("no id")
    claim = read_text("claim", required(fields, "claim"))
    evidence = required(fields, "evidence")
    sentences = evidence if isinstance(evidence, list) else [evidence]
    text = " ".join(read_text("evidence", sentence) for sentence in sentences)
    if not claim.strip():
        raise BadRecordError("the claim is empty")
    for name, value, limit in (("claim", claim, _MAX_CLAIM), ("evidence", text, _MAX_EVIDENCE)):
        if len(value) > limit:
            raise BadRecordError(f"the {name} is over the limit of {limit:,} characters")
    return fields["id"], claim, text


def verify_records(
    models: Inference, records: Iterable[Record]
) -> tuple[list[dict[str, Any]], list[DeadLetter]]:
    rows, letters = [], []
    for record in records:
        try:
            rows.append(_read_row(record))
        except BadRecordError as error:
            letters.append(DeadLetter(record, str(error)))
    if not rows:
        return [], letters
    ids, claims, evidence = zip(*rows, strict=True)
    debiased = models.verify(texts_array(claims), texts_array(evidence)).debiased
    verdicts = [
        {
            "id": row_id,
            "verdict": VERDICTS[scores.argmax()],
            "scores": {name: round(float(p), 4) for name, p in zip(VERDICTS, scores, strict=True)},
        }
        for row_id, scores in zip(ids, debiased, strict=True)
    ]
    return verdicts, letters
