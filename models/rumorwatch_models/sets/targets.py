"""Posts labelled with their stance toward a target.

Neither the encoder nor the pair model sees a label on SemEval's six targets. Only the small head
above them does, so it alone must be refitted to score a target as unseen.
"""

import random
import re
from dataclasses import dataclass, replace
from functools import cache

from rumorwatch_models.corpora import DataFolder
from rumorwatch_models.labels import TARGET_STANCES
from rumorwatch_models.sets import unlabelled
from rumorwatch_models.sets.labelled import sample, unmarked
from rumorwatch_models.sets.tested import untested
from rumorwatch_models.sets.written import Patterns

FAVOR, AGAINST, NONE = range(len(TARGET_STANCES))

_SEMEVAL_TARGETS = re.compile(
    r"trump|donald|hill?ary|clinton|abort|pro.?(life|choice)|femini|atheis|climate|warming", re.I
)
_NEWS = ("charliehebdo", "ottawashooting")
_PRAISE = ("{} is a good thing", "{} should be supported", "We need {}", "{} is the right choice")
_BLAME = ("{} is a serious problem", "{} must be stopped", "{} does harm", "{} is a danger")


@dataclass(frozen=True)
class Pair:
    text: str
    target: str
    stance: int


def pairs(data: DataFolder, name: str) -> list[Pair]:
    return [
        Pair(unmarked(row["text"]), row["target"], TARGET_STANCES.index(row["stance"]))
        for row in data.rows(name)
    ]


def general(data: DataFolder, name: str) -> list[Pair]:
    """A set's pairs, less those on SemEval's targets under any name."""
    return [p for p in pairs(data, name) if p.text and not _SEMEVAL_TARGETS.search(p.target)]


def unrelated(texts: list[str], targets: list[str], count: int) -> list[Pair]:
    """Chance pairings, which is what a watch list mostly meets in a stream."""
    chance = random.Random(0)
    drawn = zip(chance.choices(texts, k=count), chance.choices(targets, k=count), strict=True)
    return [pair for text, target in drawn for pair in strays([text], target)]


def strays(texts: list[str], target: str) -> list[Pair]:
    """Posts from elsewhere are taken to have no stance, unless they use a word of the target."""
    return [Pair(text, target, NONE) for text in texts if not _shares_word(text, target)]


def _shares_word(text: str, target: str) -> bool:
    return any(word in text.lower() for word in re.findall(r"\w{4,}", target.lower()))


def _as_statement(pair: Pair, chance: random.Random) -> Pair:
    """Teams watch claims as well as names. Whoever is against a thing favors blaming it."""
    form = chance.choice(_PRAISE + _BLAME)
    flipped = form in _BLAME and pair.stance != NONE
    return Pair(pair.text, form.format(pair.target), 1 - pair.stance if flipped else pair.stance)


def _reported(reports: list[str], chance: random.Random) -> list[Pair]:
    """Each report with a name in it as the target. To report on something is to take no side."""
    return [
        Pair(text, chance.choice(names), NONE)
        for text in reports
        if (names := re.findall(r"(?<= )[A-Z][a-z]{3,}(?: [A-Z][a-z]+)*", text))
    ]


def short(data: DataFolder, size: int) -> list[Pair]:
    """Tweets and thread posts, which are quick to read."""
    found = general(data, "pstance/train") + general(data, "mt-csd/train")
    return sample([pair for pair in found if untested(data, pair.text)], size)


def mixed(data: DataFolder, size: int) -> list[Pair]:
    """At most about `size` pairs: essays, tweets, threads, news, and posts on something else."""
    chance = random.Random(0)
    essays, tweets, threads = (general(data, f"{n}/train") for n in ("vast", "pstance", "mt-csd"))
    posts = data.pheme(*_NEWS)
    neutral = _reported([e.text for e in posts if e.row["labels"].get("rumor")], chance)
    short = [pair.text for pair in tweets] + [e.text for e in posts[::4]]
    chosen = [
        *sample(essays, size // 2),
        *sample(tweets, size // 5),
        *sample(threads, size // 6),
        *sample(neutral, size // 50),
        *unrelated(short, [pair.target for pair in essays + threads[::4]], size // 8),
    ]
    lowered = [replace(p, target=p.target.lower()) if chance.random() < 0.3 else p for p in chosen]
    return [_as_statement(pair, chance) if chance.random() < 0.15 else pair for pair in lowered]


def _implied(count: int) -> list[Pair]:
    """Written posts that take a side without naming it, a fifth of them on another issue."""
    patterns, chance, found = Patterns("issues"), random.Random(0), []
    for issue, other in zip(*(patterns.write("issues", count) for _ in range(2)), strict=True):
        about, (side, cause) = other if chance.random() < 0.2 else issue, chance.choices("ab", k=2)
        parts = (("before", 0.3), (f"{issue}_{side}", 1), ("after", 0.4))
        text = " ".join(patterns.write(name, 1)[0] for name, p in parts if chance.random() < p)
        stance = NONE if about != issue else FAVOR if side == cause else AGAINST
        found.append(Pair(text, patterns.write(f"{about}_{cause}_name", 1)[0], stance))
    return found


def _renamed(pair: Pair, name: str) -> Pair:
    text = pair.text
    for old, new in zip(pair.target.split(), name.split(), strict=False):
        text = re.sub(old, new, text, flags=re.IGNORECASE)
    return Pair(text, name, pair.stance)


def polishing(data: DataFolder, size: int) -> list[Pair]:
    """Against two shortcuts that `mixed` allows.

    They are that any post takes a side on a person, and that none does on a cause it does not name.
    """
    chance, tweets = random.Random(1), general(data, "pstance/train")
    said = " ".join(claim.text for claim in unlabelled.claims(data))
    spoken = re.findall(r"(?<= )([A-Z][a-z]+ [A-Z][a-z]+) (?:said|was|has|told|wrote)\b", said)
    names = [
        n for n in sorted({*spoken, *(p.target for p in tweets)}) if not _SEMEVAL_TARGETS.search(n)
    ]
    texts = ordinary(data) + [pair.text for pair in tweets[::4]]
    found = [
        *(_renamed(pair, chance.choice(names)) for pair in chance.choices(tweets, k=size // 4)),
        *unrelated(texts, names, size // 6),
        *unrelated(texts, [pair.target for pair in _implied(200)], size // 14),
        *_implied(size // 3),
        *sample(mixed(data, 4 * size), size // 6),
    ]
    return [pair for pair in found if untested(data, pair.text)]


@cache
def ordinary(data: DataFolder) -> list[str]:
    """What a stream mostly holds, whatever is on the watch list: replies, quarrels and chat."""
    posts = [
        *sample(unlabelled.conversations(data), 3_000),
        *sample(data.examples("mt-csd/train"), 1_000),
        *sample(data.examples("davidson2017/all"), 1_000),
    ]
    texts = [post.text for post in posts if untested(data, post.text)]
    return texts + Patterns("everyday").write("chat", len(posts) // 10)


def mentions(data: DataFolder, count: int) -> list[Pair]:
    """Posts that name a target: news and condolences, which take no side, and brief opinions."""
    chance, posts = random.Random(2), data.pheme(*_NEWS)
    reports = [e.text for e in posts if e.row["labels"].get("rumor") and untested(data, e.text)]
    reports += [claim.text for claim in sample(unlabelled.claims(data), len(reports) // 2)]
    named = [p for p in _reported(reports, chance) if not _SEMEVAL_TARGETS.search(p.target)]
    found = sample(named, count // 2)
    patterns, names = (
        Patterns("named"),
        [p.target for p in found + for_the_head(data)[: len(found)]],
    )
    return found + [
        Pair(text.replace("NAME", name), name, stance)
        for stance, side in enumerate(TARGET_STANCES)
        for text in patterns.write(side, len(found))
        for name in [chance.choice(names)]
    ]


def for_the_head(data: DataFolder) -> list[Pair]:
    """Pairs that the pair model did not learn from, so that its readings err as on new posts."""
    essays, tweets, threads = (general(data, f"{n}/dev") for n in ("vast", "pstance", "mt-csd"))
    return [*sample(essays, 1_000), *sample(tweets, 500), *sample(threads, 600)]
