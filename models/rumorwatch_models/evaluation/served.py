"""Asking the served models about examples, by the calls that the pipeline makes."""

from collections.abc import Sequence

import numpy as np

from rumorwatch_models.arrays import Array, texts_array
from rumorwatch_models.claims.grouping import Claims, Sighting, is_checkable
from rumorwatch_models.claims.marks import marks
from rumorwatch_models.claims.matcher import Matcher
from rumorwatch_models.corpora import Example
from rumorwatch_models.encoder.vectors import meanings
from rumorwatch_models.labels import ROLES, STANCES, Place
from rumorwatch_models.serving.interface import Inference, PostLabels
from rumorwatch_models.sets.claims import Told
from rumorwatch_models.sets.labelled import alone

_BATCH = 2_048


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


def rumor_probabilities(models: Inference, posts: Sequence[Example]) -> Array:
    """Of each root among the posts, given its replies among them."""
    labels, vectors = label_examples(models, posts)
    roots = [row for row, post in enumerate(posts) if post.place == Place.ROOT]
    numbers = {posts[row].row.get("id"): number for number, row in enumerate(roots)}
    tallies = np.zeros((len(roots), len(STANCES) + ROLES), np.int64)
    for post, stance, role in zip(
        posts, labels.stances.argmax(1), labels.role_numbers, strict=True
    ):
        if post.place != Place.ROOT:
            tallies[numbers[post.row["conversation_id"]], [stance, len(STANCES) + role]] += 1
    texts = texts_array(posts[row].text for row in roots)
    return models.rumor(texts, vectors[roots], tallies).probabilities


def group_stories(models: Inference, matcher: Matcher, told: Sequence[Told]) -> list[int]:
    """A number for each post's claim. A post that is not taken as checkable stands alone."""
    labels, vectors = label_examples(models, [alone(post.text) for post in told])
    sightings = [
        Sighting(
            post.text,
            vector,
            post.at,
            is_checkable(matcher, post.text, checkable),
            marks(post.text),
        )
        for post, vector, checkable in zip(told, meanings(vectors), labels.checkable, strict=True)
    ]
    claims = Claims(matcher)
    placed = enumerate(claims.place(sightings), 1)
    return [claims.claims.index(each.claim) if each else -row for row, each in placed]
