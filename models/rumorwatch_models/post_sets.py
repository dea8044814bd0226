"""What the post models learn from."""

import re
import zlib
from dataclasses import dataclass, replace

from rumorwatch_models.corpora import (
    ROOTS_ONLY_EVENTS,
    TEST_EVENTS,
    TRAINING_EVENTS,
    DataFolder,
    Example,
)
from rumorwatch_models.labels import STANCES, Place

# Marks that tell which set a post came from, and nothing about the post.
_SET_MARKS = re.compile(r"#SemST|pic\.twitter\.com/\S+|—[^—]*\(@\w+\)[^—]*$")
_OPINION = ("semeval2016-stance/train", "pstance/train", "mt-csd/train")


@dataclass(frozen=True)
class Labelled:
    examples: list[Example]
    labels: list[int]


def _labelled(pairs: list[tuple[Example, int]]) -> Labelled:
    return Labelled([example for example, _ in pairs], [label for _, label in pairs])


def _unmarked(data: DataFolder, *names: str) -> list[Example]:
    return [replace(e, text=_SET_MARKS.sub("", e.text)) for e in data.examples(*names)]


def in_slice(key: str, one_in: int) -> bool:
    """A fixed, even slice of any set of keys."""
    return zlib.crc32(key.encode()) % one_in == 0


def _held_out(root: Example) -> bool:
    return in_slice(root.text, 10)


def claim_key(claim: str) -> str:
    """The same for two claims that differ only in case, spacing or punctuation."""
    return re.sub(r"\W", "", claim.lower())


def _untested(data: DataFolder, examples: list[Example]) -> list[Example]:
    """Fact-checkers' sets share claims with each other."""
    tested = {claim_key(row["claim"]) for row in data.rows("climate-fever/test", "covid-fact/test")}
    return [example for example in examples if claim_key(example.text) not in tested]


def stance(data: DataFolder, split: str) -> Labelled:
    examples = data.examples(f"rumoureval2019/{split}")
    return Labelled(examples, [STANCES.index(e.row["labels"]["stance"]) for e in examples])


def abuse(data: DataFolder, split: str) -> Labelled:
    offensive = data.examples(f"tweeteval-offensive/{split}")
    pairs = [(e, int(e.row["label"] == "offensive")) for e in offensive]
    if split == "train":
        # The hate set's other class is often offensive, so only its hateful posts are taken.
        pairs += [(e, 1) for e in data.examples("tweeteval-hate/train") if e.row["label"] == "hate"]
        # Three quarters of Davidson is swearing, which would outweigh everything else.
        pairs += [
            (e, int(e.row["label"] != "neither"))
            for e in data.examples("davidson2017/all")
            if e.row["label"] != "offensive" or in_slice(e.row["id"], 12)
        ]
        # Those sets hold no news, so without these any mention of violence would pass for abuse.
        roots = [e for e in data.pheme(*TRAINING_EVENTS) if e.place == Place.ROOT]
        pairs += [(e, 0) for e in roots if e.row["labels"]["rumor"] and not _held_out(e)]
        pairs += [(e, 0) for e in _claims(data) if in_slice(e.text, 5)]
    return _labelled(pairs)


def rumor(data: DataFolder, split: str) -> Labelled:
    """Roots. Everyday opinion counts as no rumor, and a post that was fact-checked as one."""
    news = data.pheme(*TRAINING_EVENTS, *(f"{event}.roots-only" for event in ROOTS_ONLY_EVENTS))
    pairs = [(e, int(e.row["labels"]["rumor"])) for e in news if e.place == Place.ROOT]
    pairs += [
        (e, 1)
        for e in data.examples("rumoureval2019/train")
        if e.place == Place.ROOT and e.row["platform"] == "reddit"
    ]
    pairs += [(e, 1) for e in _unmarked(data, "checkthat2020-matching/train")]
    everyday = _unmarked(data, *_OPINION, "tweeteval-offensive/train")
    pairs += [(e, 0) for e in everyday if in_slice(e.text, 11)]
    return _labelled([pair for pair in pairs if _held_out(pair[0]) == (split == "dev")])


def conversations(data: DataFolder) -> list[Example]:
    """Unlabelled threads. Those of the stance dev set stay out, so that it stays a fair check."""
    dev = {row["conversation_id"] for row in data.rows("rumoureval2019/dev")}
    labelled = data.examples("rumoureval2019/train")
    threads = [
        *data.pheme(*TRAINING_EVENTS),
        *(e for e in labelled if e.row["event"] not in (*TEST_EVENTS, *TRAINING_EVENTS)),
        *data.examples("mt-csd/train"),
    ]
    return [e for e in threads if e.row["conversation_id"] not in dev]


def statements(data: DataFolder) -> list[Example]:
    """Unlabelled single posts and claims, on subjects that the threads lack."""
    posts = _unmarked(
        data, "semeval2016-stance/train", "pstance/train", "liar/train", "claimbuster/train"
    )
    return _untested(data, posts) + _claims(data)


def _claims(data: DataFolder) -> list[Example]:
    claims = data.rows("checkthat2020-matching/factchecks", "covid-fact/train")
    return _untested(data, [Example(row["claim"], "", "", Place.ROOT, row) for row in claims])
