"""Roots labelled as rumors or not, and posts labelled as worth checking or not."""

from dataclasses import replace

from rumorwatch_models.corpora import (
    ROOTS_ONLY_EVENTS,
    TEST_EVENTS,
    TRAINING_EVENTS,
    DataFolder,
    Example,
)
from rumorwatch_models.labels import Place
from rumorwatch_models.sets import unlabelled, verification
from rumorwatch_models.sets.labelled import Labelled, alone, in_slice, sample, single_posts
from rumorwatch_models.sets.tested import untested
from rumorwatch_models.sets.written import Patterns

_DEV_EVENT = "ottawashooting"


def roots(posts: list[Example]) -> Labelled:
    return Labelled.of((e, int(e.row["labels"]["rumor"])) for e in posts if e.place == Place.ROOT)


def news(data: DataFolder) -> Labelled:
    return roots(data.pheme(*TRAINING_EVENTS, *(f"{e}.roots-only" for e in ROOTS_ONLY_EVENTS)))


def unseen_threads(data: DataFolder) -> list[Example]:
    """The test events, less the threads whose stances are trained on."""
    seen = {r["conversation_id"] for r in data.rows("rumoureval2019/train", "rumoureval2019/dev")}
    return [e for e in data.pheme(*TEST_EVENTS) if e.row["conversation_id"] not in seen]


def elsewhere(data: DataFolder) -> Labelled:
    """Beyond breaking news. Chat and opinion count as no rumor, and a fact-checked post as one."""
    written = Patterns("everyday")
    asked = [e for e in data.examples("rumoureval2019/train") if e.row["platform"] == "reddit"]
    opinion = single_posts(data, "pstance/train", "mt-csd/train", "tweeteval-offensive/train")
    rumors = [
        *(post for post in asked if post.place == Place.ROOT),
        *single_posts(data, "checkthat2020-matching/train"),
        *map(alone, written.write("report", len(opinion) // 130)),
    ]
    chat = [
        *sample(opinion, len(opinion) // 16),
        *map(alone, written.write("chat", len(opinion) // 50)),
    ]
    return Labelled(rumors + chat, [1] * len(rumors) + [0] * len(chat))


def split(data: DataFolder) -> tuple[Labelled, Labelled]:
    """Training roots, and dev roots. Dev has a whole event: known ones look too easy."""
    parts: tuple[list[tuple[Example, int]], ...] = ([], [])
    for pair in news(data).pairs():
        parts[pair[0].row["event"] == _DEV_EVENT].append(pair)
    for pair in elsewhere(data).pairs():
        parts[in_slice(pair[0].text, 10)].append(pair)
    train, dev = (Labelled.of(p for p in part if untested(data, p[0].text)) for part in parts)
    return train, dev


def training_threads(data: DataFolder) -> list[Example]:
    return data.pheme(*(event for event in TRAINING_EVENTS if event != _DEV_EVENT))


def dev_threads(data: DataFolder) -> list[Example]:
    """The dev event, and talk in which a post with replies stands in for a root."""
    talk = [
        replace(post, row=post.row | {"conversation_id": post.row["parent_id"]})
        for post in data.examples("mt-csd/dev")
        if post.place == Place.DEEPER and post.parent
    ]
    return data.pheme(_DEV_EVENT) + [
        replace(post, parent="", root=post.parent, place=Place.REPLY_TO_ROOT) for post in talk
    ]


def talk_roots(data: DataFolder) -> Labelled:
    """Of that talk. Without them, merely having replies would be a sign of rumor."""
    replies = [post for post in dev_threads(data) if "target" in post.row]
    texts = {post.row["conversation_id"]: post.root for post in replies}
    opening = [replace(alone(text), row={"conversation_id": name}) for name, text in texts.items()]
    return Labelled.of((post, 0) for post in sample(opening, 300))


def worthiness(data: DataFolder, name: str) -> Labelled:
    posts = single_posts(data, name)
    return Labelled.of((post, int(post.row["label"] == "checkworthy")) for post in posts)


def checkable(data: DataFolder) -> Labelled:
    """Reports and fact-checked claims assert something; chat and bare reactions do not."""
    debates = worthiness(data, "claimbuster/train")
    tweets = single_posts(data, "checkthat2020-worthiness/train")
    rumors = split(data)[0]
    share = len(debates.labels) // 10
    reactions = [e for e in data.pheme(*TRAINING_EVENTS) if e.place != Place.ROOT]
    claims = [
        *(post for post in tweets if post.row["label"] == "checkworthy"),
        *(post for post, is_rumor in rumors.pairs() if is_rumor),
        *sample(unlabelled.claims(data), share),
        *map(alone, Patterns("everyday").write("statement", share // 2)),
        *(alone(row["claim"]) for row in sample(verification.split(data).fever, share // 2)),
    ]
    chat = [
        *(post for post in tweets if not post.row["is_claim"]),
        *sample([post for post in reactions if len(post.text.split()) < 10], 2 * share),
        *sample(single_posts(data, "semeval2016-stance/train"), share),
        *map(alone, Patterns("everyday").write("chat", share)),
        *map(alone, Patterns("stance").write("query", share // 4)),
    ]
    every = debates + Labelled(claims + chat, [1] * len(claims) + [0] * len(chat))
    return Labelled.of(pair for pair in every.pairs() if untested(data, pair[0].text))
