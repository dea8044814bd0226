"""The heads that label every post. An ablation refits one, with no teacher, on served vectors."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from sklearn.metrics import f1_score

from rumorwatch_models.arrays import Array
from rumorwatch_models.corpora import DataFolder, Example
from rumorwatch_models.evaluation.measures import (
    BASELINE,
    SERVED,
    Table,
    baseline,
    calibration_error,
    macro_f1,
)
from rumorwatch_models.evaluation.served import label_examples, rumor_probabilities
from rumorwatch_models.heads import Heads, load_heads
from rumorwatch_models.labels import STANCES, Place
from rumorwatch_models.sets import abuse, rumor, stance
from rumorwatch_models.sets.labelled import Labelled, alone, single_posts
from rumorwatch_models.text import clean
from rumorwatch_models.training import heads as fitting
from rumorwatch_models.training.features import Features
from rumorwatch_models.training.recipes import PARTS
from rumorwatch_models.training.syllabus import Taught

_FEATURES = {
    "refitted with topics and discourse": PARTS,
    "refitted with topics only": PARTS - {"discourse"},
    "refitted with discourse only": PARTS - {"topics"},
    "refitted with neither": PARTS - {"topics", "discourse"},
}
_ERROR = "calibration error"


def _fresh(features: Features) -> Heads:
    torch.manual_seed(0)
    return Heads(features.models.folder.vector_size, features.models.lexicon)


def _texts(examples: Sequence[Example]) -> list[str]:
    return [f"{example.place.name} {clean(example.text)}" for example in examples]


def score_stance(features: Features, data: DataFolder) -> Iterator[Table]:
    train, dev, test = (stance.gold(data, split) for split in ("train", "dev", "test"))
    replies = np.array([example.place != Place.ROOT for example in test.examples])
    guesses = {
        SERVED: label_examples(features.models, test.examples)[0].stances.argmax(1),
        BASELINE: baseline(_texts(train.examples), train.labels).predict(_texts(test.examples)),
    }
    taught, posts = Taught.of(train.evened(), len(STANCES)), features.threads(test.examples)
    for name, parts in {**_FEATURES, "refitted with both, no memory": PARTS - {"memory"}}.items():
        head = _fresh(features).stance
        fitting.fit_stance(head, features, taught, dev, parts)
        guesses[name] = fitting.stance_logits(head, posts).argmax(1).numpy()
    gold = np.array(test.labels)
    yield Table(
        f"Stance to the root: RumourEval 2019 test, {len(gold):,} posts",
        ["macro-F1", "without the roots", *STANCES],
        {
            name: [
                macro_f1(gold, each),
                macro_f1(gold[replies], each[replies]),
                *100 * f1_score(gold, each, average=None, labels=range(len(STANCES))),
            ]
            for name, each in guesses.items()
        },
    )


def _binary(gold: Sequence[int], probabilities: Array) -> list[float]:
    return [macro_f1(gold, probabilities >= 0.5), calibration_error(gold, probabilities)]


def score_rumor(features: Features, data: DataFolder) -> Iterator[Table]:
    posts, models = rumor.unseen_threads(data), features.models
    test, (train, dev) = rumor.roots(posts), rumor.split(data)
    words = baseline(_texts((train + dev).examples), (train + dev).labels)
    found = {
        SERVED: rumor_probabilities(models, posts),
        f"{SERVED}, before any reply": rumor_probabilities(models, test.examples),
        BASELINE: words.predict_proba(_texts(test.examples))[:, 1],
    }
    stances = load_heads(models.folder).stance
    tallies = fitting.tallies(stances, features, posts, test.examples, most=0)
    for name, parts in _FEATURES.items():
        head = _fresh(features).rumor
        fitting.fit_rumor(head, stances, features, data, parts)
        found[name] = head(*features.posts(test.examples), tallies).detach().sigmoid().numpy()
    yield Table(
        f"Rumor: two unseen PHEME events, {len(test.labels):,} conversations",
        ["macro-F1", _ERROR],
        {name: _binary(test.labels, each) for name, each in found.items()},
        [_ERROR],
    )

    names = {
        "Mastodon chat": "mastodon-acts",
        "Reddit talk": "mt-csd",
        "opinion tweets": "semeval2016-stance",
    }
    chat = [
        [alone(post.text) for post in single_posts(data, f"{name}/test")] for name in names.values()
    ]
    threads = data.examples("mastodon-acts/test")
    found_in = {
        SERVED: [rumor_probabilities(models, some) for some in (*chat, threads)],
        BASELINE: [
            words.predict_proba(_texts(some))[:, 1]
            for some in (*chat, [e for e in threads if e.place == Place.ROOT])
        ],
    }
    yield Table(
        "Everyday posts, each read as a root: the share taken for a rumor",
        [*names, "Mastodon threads, with replies"],
        {name: [100 * float(np.mean(p >= 0.5)) for p in each] for name, each in found_in.items()},
    )


def _score_line(
    head: str, features: Features, train: Labelled, dev: Labelled | None, tests: Sequence[Labelled]
) -> dict[str, list[float]]:
    words = baseline(_texts(train.examples), train.labels)
    found = {
        SERVED: [getattr(label_examples(features.models, t.examples)[0], head) for t in tests],
        BASELINE: [words.predict_proba(_texts(test.examples))[:, 1] for test in tests],
    }
    for name, parts in _FEATURES.items():
        line = getattr(_fresh(features), head)
        fitting.fit_binary(line, features, Taught.of(train), parts)
        if dev:
            fitting.calibrate(line, features, dev)
        found[name] = [
            line(*features.posts(t.examples))[:, 0].detach().sigmoid().numpy() for t in tests
        ]
    return {
        name: [
            figure
            for test, p in zip(tests, each, strict=True)
            for figure in _binary(test.labels, p)
        ]
        for name, each in found.items()
    }


def score_abuse(features: Features, data: DataFolder) -> Iterator[Table]:
    train, dev, test = (abuse.offensive(data, split) for split in ("train", "dev", "test"))
    cases = Labelled.of(
        (e, int(e.row["label"] == "hateful")) for e in data.examples("hatecheck/test")
    )
    train += abuse.written(data, len(train.labels) // 4)
    yield Table(
        f"Abuse: macro-F1 on {len(test.labels):,} tweets and {len(cases.labels):,} test cases",
        ["TweetEval offensive", _ERROR, "HateCheck", _ERROR],
        _score_line("abuse", features, train, dev, [test, cases]),
        [_ERROR],
    )


def score_checkable(features: Features, data: DataFolder) -> Iterator[Table]:
    tests = [
        rumor.worthiness(data, f"{n}/test") for n in ("claimbuster", "checkthat2020-worthiness")
    ]
    yield Table(
        "Worth checking: macro-F1 on {:,} debate sentences and {:,} tweets".format(
            *(len(t.labels) for t in tests)
        ),
        ["ClaimBuster", _ERROR, "CheckThat! 2020", _ERROR],
        _score_line("checkable", features, rumor.checkable(data), None, tests),
        [_ERROR],
    )
