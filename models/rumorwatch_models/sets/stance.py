"""Posts labelled with their stance toward the root of their conversation."""

import random

from rumorwatch_models.corpora import TRAINING_EVENTS, DataFolder, Example
from rumorwatch_models.labels import STANCES, Place
from rumorwatch_models.sets import unlabelled
from rumorwatch_models.sets.labelled import Labelled, alone
from rumorwatch_models.sets.written import Patterns

_ROOTS = {"support": "asserting_root", "deny": "denying_root", "query": "asking_root"}
_SHARES = {"support": 0.15, "deny": 0.4, "query": 0.2, "comment": 0.25}


def gold(data: DataFolder, split: str) -> Labelled:
    examples = data.examples(f"rumoureval2019/{split}")
    return Labelled(examples, [STANCES.index(e.row["labels"]["stance"]) for e in examples])


def written(data: DataFolder, count: int) -> Labelled:
    """Plain denials, questions and backing, under real reports; and a third as many roots."""
    claims = [claim.text for claim in unlabelled.claims(data)]
    patterns, chance = Patterns("stance", claim=[c.rstrip(".") for c in claims]), random.Random(0)
    news = [e.text for e in data.pheme(*TRAINING_EVENTS) if e.row["labels"].get("rumor")]
    reports = news + chance.choices(claims, k=len(news))
    replies = [
        (Example(text, "", chance.choice(reports), Place.REPLY_TO_ROOT, {}), stance)
        for stance, share in _SHARES.items()
        for text in patterns.write(stance, int(share * count))
    ]
    roots = [
        (alone(text), stance)
        for stance, name in _ROOTS.items()
        for text in patterns.write(name, count // 12)
    ]
    chat = [(alone(text), "comment") for text in Patterns("everyday").write("chat", count // 12)]
    return Labelled.of((post, STANCES.index(stance)) for post, stance in replies + roots + chat)
