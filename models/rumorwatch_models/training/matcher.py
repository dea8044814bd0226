"""Fitting the matcher: its vocabulary, its line, and the two thresholds."""

import logging
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from rumorwatch_models.claims.matcher import Matcher
from rumorwatch_models.claims.retrieval import doubt
from rumorwatch_models.claims.shelf import Shelf
from rumorwatch_models.claims.words import Vocabulary
from rumorwatch_models.corpora import DataFolder
from rumorwatch_models.encoder.vectors import meanings
from rumorwatch_models.evaluation.measures import b_cubed
from rumorwatch_models.evaluation.served import group_stories, label_examples
from rumorwatch_models.sets import claims, unlabelled
from rumorwatch_models.sets.labelled import alone
from rumorwatch_models.training.features import Features

log = logging.getLogger(__name__)

# The share of unrelated posts that may get a link, and the precision that grouping must keep.
_STRAY_LINKS, _PRECISION = 0.004, 90


def _vocabulary(data: DataFolder) -> Vocabulary:
    """With no PHEME text, so that its events are as new to the thresholds as any later one is."""
    rows = data.rows("liar/train", "pstance/train", "tweeteval-offensive/train", "mt-csd/train")
    return Vocabulary.of([e.text for e in unlabelled.claims(data)] + [row["text"] for row in rows])


def _fit_line(matcher: Matcher, features: Features, data: DataFolder) -> list[float]:
    shelf = Shelf(matcher, features.models, claims.factchecks(data))
    posts = claims.queries(data, "train", "dev")
    posts += [claims.Query(text, frozenset()) for text in claims.unrelated(data, "train", 1_000)]
    texts, rows, labels, owners = [post.text for post in posts], [], [], []
    labels_of_posts, vectors = label_examples(features.models, list(map(alone, texts)))
    found = shelf.candidates(texts, meanings(vectors))
    for owner, (post, candidates) in enumerate(zip(posts, found, strict=True)):
        right = [matcher.read(shelf.entries[number].text).terms for number in post.matches]
        for number, entry, cosine in candidates:
            rows.append(matcher.features(post.text, entry, cosine))
            # The library holds many fact-checks twice, and only one copy is labelled.
            labels.append(number in post.matches or matcher.read(entry.text).terms in right)
            owners.append(owner)
    scaler = StandardScaler().fit(rows)
    line = LogisticRegression(max_iter=500).fit(scaler.transform(rows), labels)
    weights, best = line.coef_[0] / scaler.scale_, np.full(len(posts), -np.inf)
    np.maximum.at(best, owners, np.array(rows) @ weights)
    best -= list(map(doubt, labels_of_posts.checkable))
    strays = best[[not post.matches for post in posts]]
    return [*weights.round(4).tolist(), -np.quantile(strays, 1 - _STRAY_LINKS).round(4).item()]


def _fit_threshold(matcher: Matcher, features: Features, data: DataFolder) -> float:
    told = claims.stories(data, tested=False)
    for joins_at in np.arange(0.5, 1.2, 0.01).round(2).tolist():
        groups = group_stories(features.models, replace(matcher, joins_at=joins_at), told)
        precision, recall, f1 = b_cubed([post.story for post in told], groups)
        log.debug("matcher: at %.2f, B-cubed %.1f, %.1f, %.1f", joins_at, precision, recall, f1)
        if precision >= _PRECISION:
            break
    return float(joins_at)


def train_matcher(features: Features, data: DataFolder) -> None:
    matcher = Matcher(_vocabulary(data))
    weights, joins_at = _fit_line(matcher, features, data), _fit_threshold(matcher, features, data)
    replace(matcher, weights=weights, joins_at=joins_at).save(features.models.folder.matcher)
