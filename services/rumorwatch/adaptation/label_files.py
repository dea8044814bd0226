"""A team's own labelled examples, from JSON, JSON Lines, CSV or TSV."""

import io
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from rumorwatch import tables
from rumorwatch.errors import BadRecordError, UserError
from rumorwatch.records import DeadLetter, Record, json_type, parse_json, read_decoded, storable
from rumorwatch.tables import Found, Row
from rumorwatch.targets import check_targets
from rumorwatch_models.adaptation.domains import Task
from rumorwatch_models.adaptation.version import subject_of
from rumorwatch_models.text import READ_CHARACTERS

MOST_ROWS = 200_000
_FIELDS = {
    "text": "text fulltext tweet tweettext post content body",
    "target": "target",
    "root": "root roottext",
    "id": "id",
    "conversation": "conversationid",
    "stance": "stance",
    "rumor": "rumor rumour isrumor isrumour",
    "abuse": "abuse abusive offensive",
    "label": "label class",
    "value": "value",
}
_TASKS: tuple[Task, ...] = ("stance", "rumor", "abuse")
_YES, _NO = "yes y true 1 1.0", "no n false 0 0.0"
# Each label, and the ways that it is written.
_WORDS: dict[Task, dict[str, str]] = {
    "target": {
        "favor": "favor favour for pro infavor infavour support",
        "against": "against anti con oppose",
        "none": "none neutral neither unrelated",
    },
    "stance": {
        "support": "support",
        "deny": "deny",
        "query": "query question",
        "comment": "comment",
    },
    "rumor": {"yes": "rumor rumour", "no": "nonrumor nonrumour notrumor notrumour"},
    "abuse": {
        "yes": "abuse abusive offensive hate hateful toxic",
        "no": "notabusive notoffensive nonoffensive nothate nonhateful nontoxic harmless neither",
    },
}


class Example(NamedTuple):
    subject: str
    target: str | None
    text: str
    # Of a reply.
    root: str
    value: str


def _plain(text: str) -> str:
    return re.sub(r"(?!^-\d)[^\w.]|_", "", text.lower())


def _fields_of(row: Row) -> Row | None:
    nested = row["labels"] if isinstance(row.get("labels"), dict) else {}
    given = {_plain(name): value for name, value in (row | nested).items()}
    fields = {
        ours: given[name]
        for ours, names in _FIELDS.items()
        for name in reversed(names.split())
        if name in given
    }
    return fields if "text" in fields and fields.keys() & {"label", *_TASKS} else None


def _json_row(item: Any) -> Row | BadRecordError:
    if not isinstance(item, dict):
        return BadRecordError(f"{json_type(item)}, where an object is expected")
    return _fields_of(item) or BadRecordError("no text, or no stance, rumor, abuse or label")


def _rows(name: str, text: str) -> Iterator[Found]:
    start = text.lstrip()[:200]
    if start[:12].count("\0") > 1:
        raise UserError(f"{name} is not UTF-8 text. Save it as UTF-8.")
    if start.startswith("["):
        try:
            yield from enumerate(map(_json_row, parse_json(text)), 1)
        except BadRecordError as error:
            raise UserError(f"Cannot read {name}: {error}.") from None
    elif start.startswith("{"):
        for number, line in enumerate(io.StringIO(text, None), 1):
            try:
                yield from [(number, _json_row(parse_json(line)))] if line.strip() else []
            except BadRecordError as error:
                yield number, error
    elif rows := tables.table_rows(io.StringIO(text, ""), tables.Columns(_fields_of)):
        yield from rows
    else:
        raise UserError(
            f"{name} is no JSON, and no table with a `text` column and one of `stance`, `rumor`, "
            "`abuse` and `label`."
        )


def _cell(row: Row, name: str) -> str:
    if isinstance(value := row.get(name), dict | list):
        raise BadRecordError(f"{name} is {json_type(value)}")
    return "" if value is None else read_decoded(name, str(value)).strip()


def _meant(task: Task, word: str, bare: bool = True) -> str | None:
    """A `bare` yes or no counts only where the task is known."""
    extra = {"yes": _YES, "no": _NO} if bare else {}
    spelt = {label: f"{ways} {extra.get(label, '')}" for label, ways in _WORDS[task].items()}
    return next((label for label, ways in spelt.items() if _plain(word) in ways.split()), None)


def _labels(row: Row) -> Iterator[tuple[Task, str]]:
    """Each task that the row speaks of, with the word that it gives."""
    given = {task: word for task in _TASKS if (word := _cell(row, task))}
    label, targeted = _cell(row, "label"), bool(_cell(row, "target"))
    if "value" in row and _plain(label) in _WORDS:  # as the view `training_labels` has it
        given[next(task for task in _WORDS if task == _plain(label))] = _cell(row, "value")
    elif label and not given:
        tasks: list[Task] = (
            ["target"] if targeted else [t for t in _TASKS if _meant(t, label, False)]
        )
        if not tasks:
            raise BadRecordError(
                f"the label {label[:40]!r} does not say what it is of; "
                "name its column rumor, abuse or stance"
            )
        given[tasks[0]] = label
    if not given:
        raise BadRecordError("no label")
    yield from (("target" if t == "stance" and targeted else t, word) for t, word in given.items())


def _examples(row: Row, texts: dict[str, str]) -> Iterator[Example]:
    if not (text := _cell(row, "text")[:READ_CHARACTERS]):
        raise BadRecordError("no text")
    for task, word in _labels(row):
        if not (value := _meant(task, word)):
            hint = ", or give a target" if task == "stance" else ""
            raise BadRecordError(f"{word[:40]!r} is not one of {', '.join(_WORDS[task])}{hint}")
        if task == "target":
            try:
                (target,) = check_targets([_cell(row, "target")])
            except UserError as error:
                raise BadRecordError(str(error).rstrip(".")) from None
            yield Example(subject_of(target), target, text, "", value)
        elif task != "stance":
            yield Example(task, None, text, "", value)
        elif not (root := _cell(row, "root") or texts.get(_cell(row, "conversation"), "")):
            raise BadRecordError("a reply's stance needs its root: give that text as `root`")
        elif root[:READ_CHARACTERS] != text:  # A root's own stance is not adapted.
            yield Example(task, None, text, root[:READ_CHARACTERS], value)


def read_examples(name: str, text: str) -> tuple[list[Example], list[DeadLetter]]:
    rows: list[Found] = []
    for found in _rows(name, text):
        rows.append(found)
        if len(rows) > MOST_ROWS:
            raise UserError(f"{name} is over the limit of {MOST_ROWS:,} rows. Take a sample.")
    texts: dict[str, str] = {}
    for _, row in rows:
        if isinstance(row, dict) and row.get("id") and isinstance(words := row.get("text"), str):
            # An id on two rows, as a spreadsheet's rounding makes, names neither.
            key, words = str(row["id"]).strip(), storable(words).strip()
            texts[key] = words if texts.get(key, words) == words else ""
    examples, letters = [], []
    for position, row in rows:
        try:
            if isinstance(row, BadRecordError):
                raise row
            examples += list(_examples(row, texts))
        except BadRecordError as error:
            letters.append(DeadLetter(Record(name, position, b""), str(error)))
    return examples, letters
