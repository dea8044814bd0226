"""Discourse roles against dialogue acts, and the coherence of topics."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import torch
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.metrics import homogeneity_score

from rumorwatch_models.arrays import Array
from rumorwatch_models.corpora import TEST_EVENTS, TRAINING_EVENTS, DataFolder
from rumorwatch_models.evaluation.measures import SERVED, Table
from rumorwatch_models.evaluation.served import label_examples
from rumorwatch_models.topics.lexicon import Lexicon
from rumorwatch_models.topics.network import Half
from rumorwatch_models.training.features import Features
from rumorwatch_models.training.loop import tensor
from rumorwatch_models.training.topics import TOPICS, fit_topics

_TOP, _EPOCHS = 10, 5
_HALVES: dict[str, Half | None] = {
    "topics and discourse": None,
    "topics only": "topics",
    "discourse only": "discourse",
}


def _presence(lexicon: Lexicon, texts: list[str]) -> sparse.csr_array:
    """Whether each text holds each content word, (texts, words)."""
    ids = lexicon.bags(texts)
    rows, columns = np.nonzero(~lexicon.is_stop[ids])
    shape = len(texts), len(lexicon.words)
    return sparse.csr_array((np.ones(len(rows)), (rows, ids[rows, columns])), shape).minimum(1)


def npmi(topics: Array, presence: sparse.csr_array) -> float:
    """The mean over each topic's pairs of words. A pair that shares no text counts as −1."""
    together = (presence.T @ presence).tocsr() / presence.shape[0]
    first, second = np.array([pair for topic in topics for pair in combinations(topic, 2)]).T
    joint, own = together[first, second], together.diagonal()
    met = joint > 0
    scores = np.full(len(joint), -1.0)
    scores[met] = np.log(joint[met] / (own[first] * own[second])[met]) / -np.log(joint[met])
    return float(scores.mean())


def _coherence(weights: Array, lexicon: Lexicon, presence: sparse.csr_array) -> list[float]:
    top = np.argsort(np.where(lexicon.is_stop, np.inf, -weights), 1)[:, :_TOP]
    return [npmi(top, presence), 100 * len(np.unique(top)) / top.size]


def score_topics(features: Features, data: DataFolder) -> Iterator[Table]:
    toots, posts = data.examples("mastodon-acts/test"), data.pheme(*TRAINING_EVENTS, *TEST_EVENTS)
    served = label_examples(features.models, toots)[0].role_numbers
    roles = {
        SERVED: served,
        "the same roles, shuffled": np.random.default_rng(0).permutation(served),
    }
    coherence = Table(
        f"Topics: K = {TOPICS}, trained and counted on {len(posts):,} PHEME posts",
        ["NPMI", "distinct top-10 words"],
        fractions=["NPMI"],
    )
    distinct = list({post.text: None for post in posts})
    for name, only in _HALVES.items():
        model, lexicon = fit_topics(posts, None, only, _EPOCHS)
        presence = _presence(lexicon, distinct)
        with torch.no_grad():
            if only != "discourse":
                coherence.rows[name] = _coherence(
                    model.topic_words().cpu().numpy(), lexicon, presence
                )
            if only != "topics":
                found = model.role_logits(tensor(lexicon.bags(toot.text for toot in toots)))
                roles[f"{name}, trained on PHEME"] = found.argmax(1).cpu().numpy()
    # Posts are short for LDA, which does better when each conversation is one document.
    _, threads = np.unique([post.row["conversation_id"] for post in posts], return_inverse=True)
    pooling = sparse.csr_array((np.ones(len(posts)), (threads, np.arange(len(posts)))))
    pooled = pooling @ _presence(lexicon, [post.text for post in posts])
    for name, documents, passes in (("posts", presence, 10), ("conversations", pooled, 30)):
        lda = LatentDirichletAllocation(TOPICS, max_iter=passes, random_state=0)
        coherence.rows[f"LDA on {name}"] = _coherence(
            lda.fit(documents).components_, lexicon, presence
        )
    acts = [toot.row["labels"]["act"] for toot in toots]
    yield Table(
        f"Discourse: the dialogue acts of {len(toots):,} Mastodon posts",
        ["homogeneity"],
        {name: [homogeneity_score(acts, each)] for name, each in roles.items()},
        ["homogeneity"],
    )
    yield coherence
