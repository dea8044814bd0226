"""Finding a post's fact-check, and grouping the posts that repeat a claim."""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from rumorwatch_models.arrays import Array
from rumorwatch_models.claims.grouping import Sighting
from rumorwatch_models.claims.marks import marks
from rumorwatch_models.claims.matcher import Matcher
from rumorwatch_models.claims.shelf import Shelf
from rumorwatch_models.corpora import DataFolder
from rumorwatch_models.encoder.vectors import meanings
from rumorwatch_models.evaluation.measures import SERVED, Table, b_cubed
from rumorwatch_models.evaluation.served import group_stories, label_examples
from rumorwatch_models.sets import claims
from rumorwatch_models.sets.labelled import alone
from rumorwatch_models.training.features import Features

# A post's best five fact-checks, and the one that it is linked to.
_Answer = tuple[Sequence[int], int | None]


def _figures(queries: list[claims.Query], answers: Sequence[_Answer]) -> list[float]:
    """The answers of the unrelated posts follow those of the queries."""
    precisions, linked = [], []
    for query, (best, link) in zip(queries, answers, strict=False):
        hits = np.array([number in query.matches for number in best])
        precisions.append((hits * hits.cumsum()) @ (1 / np.arange(1, 6)) / len(query.matches))
        linked.append(link in query.matches)
    unlinked = [link is None for _, link in answers[len(queries) :]]
    return [100 * float(np.mean(each)) for each in (precisions, linked, unlinked)]


def _by_likeness(likeness: Array, queries: int) -> list[_Answer]:
    """A baseline may set its threshold on the unrelated test posts themselves."""
    threshold = np.quantile(likeness[queries:].max(1), 0.995)
    best = [np.argsort(-row, kind="stable")[:5].tolist() for row in likeness]
    return [
        (b, b[0] if row.max() > threshold else None) for b, row in zip(best, likeness, strict=True)
    ]


def score_matching(features: Features, data: DataFolder) -> Iterator[Table]:
    matcher, queries = Matcher.load(features.models.folder.matcher), claims.queries(data, "test")
    shelf = Shelf(matcher, features.models, claims.factchecks(data))
    texts = [query.text for query in queries] + claims.unrelated(data, "test", 700)
    labels, encoded = label_examples(features.models, list(map(alone, texts)))
    vectors = meanings(encoded)
    posts = [
        Sighting(text, vector, None, True, marks(text), checkable)
        for text, vector, checkable in zip(texts, vectors, labels.checkable, strict=True)
    ]
    counts = TfidfVectorizer(sublinear_tf=True, stop_words="english", dtype=np.float32)
    library = counts.fit_transform([entry.whole for entry in shelf.entries])
    answers: dict[str, Sequence[_Answer]] = {
        SERVED: list(shelf.match(posts)),
        "vectors only": _by_likeness(vectors.astype("f4") @ shelf.vectors.T, len(queries)),
        "TF-IDF": _by_likeness((counts.transform(texts) @ library.T).toarray(), len(queries)),
    }
    yield Table(
        f"Matching: CheckThat! 2020, {len(queries):,} tweets, {len(shelf.entries):,} fact-checks "
        f"and {len(texts) - len(queries):,} unrelated posts",
        ["MAP@5", "the right one linked", "unrelated posts with no link"],
        {name: _figures(queries, each) for name, each in answers.items()},
    )


def score_grouping(features: Features, data: DataFolder) -> Iterator[Table]:
    matcher, told = Matcher.load(features.models.folder.matcher), claims.stories(data, tested=True)
    groups = {
        SERVED: group_stories(features.models, matcher, told),
        "no grouping": list(range(len(told))),
    }
    yield Table(
        f"Grouping: B-cubed on {len(told):,} posts of the unseen PHEME stories",
        ["precision", "recall", "F1"],
        {name: list(b_cubed([post.story for post in told], each)) for name, each in groups.items()},
    )
