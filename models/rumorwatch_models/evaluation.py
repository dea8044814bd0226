"""Scores of the served models on the test sets, each beside a simple baseline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, homogeneity_score
from sklearn.pipeline import make_pipeline

from rumorwatch_models import post_sets
from rumorwatch_models.arrays import Array, texts_array
from rumorwatch_models.corpora import TEST_EVENTS, DataFolder, Example
from rumorwatch_models.labels import STANCES, VERDICTS, Place
from rumorwatch_models.serving.interface import Inference, PostLabels
from rumorwatch_models.text import clean, words

_BATCH = 2_048
_WORDS = "TF-IDF and logistic regression"


@dataclass(frozen=True)
class Score:
    """Both figures are in percent."""

    measure: str
    rows: int
    served: float
    baseline: float
    baseline_name: str


def label_examples(models: Inference, examples: Sequence[Example]) -> tuple[PostLabels, Array]:
    """The labels of posts in context, and each post's own vector."""
    parts, own = [], []
    for start in range(0, len(examples), _BATCH):
        batch = examples[start : start + _BATCH]
        texts = np.array([example.texts for example in batch], object)
        distinct, positions = np.unique(texts, return_inverse=True)
        vectors = models.encode(distinct).vectors[positions.reshape(texts.shape)]
        parts.append(models.label(texts, vectors, np.array([e.place for e in batch])))
        own.append(vectors[:, 0])
    return PostLabels(*map(np.concatenate, zip(*parts, strict=True))), np.concatenate(own)


def _f1(gold: Sequence[int], guesses: Array) -> float:
    return 100 * float(f1_score(gold, guesses, average="macro"))


def _beside_words(
    measure: str, train: post_sets.Labelled, test: post_sets.Labelled, guesses: Array
) -> Score:
    baseline = make_pipeline(
        TfidfVectorizer(
            tokenizer=words, token_pattern=None, ngram_range=(1, 2), min_df=2, sublinear_tf=True
        ),
        LogisticRegression(class_weight="balanced", max_iter=1_000),
    )

    def read(examples: list[Example]) -> list[str]:
        return [f"{example.place.name} {clean(example.text)}" for example in examples]

    simple = baseline.fit(read(train.examples), train.labels).predict(read(test.examples))
    return Score(measure, len(guesses), _f1(test.labels, guesses), _f1(test.labels, simple), _WORDS)


def score_stance(models: Inference, data: DataFolder) -> Iterator[Score]:
    test = post_sets.stance(data, "test")
    guesses = label_examples(models, test.examples)[0].stances.argmax(1)
    name = "stance, RumourEval 2019 with roots, macro-F1"
    yield _beside_words(name, post_sets.stance(data, "train"), test, guesses)


def score_rumor(models: Inference, data: DataFolder) -> Iterator[Score]:
    seen = {r["conversation_id"] for r in data.rows("rumoureval2019/train", "rumoureval2019/dev")}
    posts = [e for e in data.pheme(*TEST_EVENTS) if e.row["conversation_id"] not in seen]
    labels, vectors = label_examples(models, posts)
    roots = [index for index, post in enumerate(posts) if post.place == Place.ROOT]
    tallies = {posts[index].row["id"]: np.zeros(len(STANCES), np.int64) for index in roots}
    for post, stance in zip(posts, labels.stances.argmax(1), strict=True):
        tallies[post.row["conversation_id"]][stance] += post.place != Place.ROOT
    guesses = models.rumor(vectors[roots], np.stack(list(tallies.values()))).probabilities >= 0.5
    examples = [posts[index] for index in roots]
    test = post_sets.Labelled(examples, [int(e.row["labels"]["rumor"]) for e in examples])
    name = "rumor, two unseen PHEME events, macro-F1"
    yield _beside_words(name, post_sets.rumor(data, "train"), test, guesses)


def score_abuse(models: Inference, data: DataFolder) -> Iterator[Score]:
    cases = data.examples("hatecheck/test")
    hatecheck = post_sets.Labelled(cases, [int(e.row["label"] == "hateful") for e in cases])
    train = post_sets.abuse(data, "train")
    tests = {"TweetEval offensive": post_sets.abuse(data, "test"), "HateCheck": hatecheck}
    for name, test in tests.items():
        guesses = label_examples(models, test.examples)[0].abuse >= 0.5
        yield _beside_words(f"abuse, {name}, macro-F1", train, test, guesses)


def score_discourse(models: Inference, data: DataFolder) -> Iterator[Score]:
    posts = data.examples("mastodon-acts/test")
    acts = [post.row["labels"]["act"] for post in posts]
    roles = label_examples(models, posts)[0].roles
    shuffled = np.random.default_rng(0).permutation(roles)
    served, chance = (100 * homogeneity_score(acts, each) for each in (roles, shuffled))
    name = "discourse, Mastodon acts, homogeneity"
    yield Score(name, len(posts), served, chance, "the same roles, shuffled")


def score_verifier(models: Inference, data: DataFolder) -> Iterator[Score]:
    for name in ("fever-symmetric/v0.1.test", "fever-adversarial/test", "fever/test"):
        rows = data.rows(name)
        claims = texts_array(row["claim"] for row in rows)
        answer = models.verify(claims, texts_array(" ".join(row["evidence"]) for row in rows))
        gold = np.array([VERDICTS.index(row["label"]) for row in rows])
        served, plain = (
            100 * float(np.mean(scores[:, :2].argmax(1) == gold))
            for scores in (answer.debiased, answer.plain)
        )
        measure = f"verifier, {name}, two-way accuracy"
        yield Score(measure, len(rows), served, plain, "the same model, not debiased")


TASKS = {
    "stance": score_stance,
    "rumor": score_rumor,
    "abuse": score_abuse,
    "discourse": score_discourse,
    "verifier": score_verifier,
}
