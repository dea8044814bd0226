"""Refitting the topics on a stream. One that persists keeps its name."""

import math
from collections import Counter

import numpy as np
import torch
from sklearn.cluster import KMeans

from rumorwatch_models.adaptation.picker import TopicPicker
from rumorwatch_models.adaptation.reports import Report, Score
from rumorwatch_models.arrays import Array
from rumorwatch_models.sets.labelled import in_slice
from rumorwatch_models.topics.lexicon import MAX_WORDS, NO_TOPIC, Lexicon
from rumorwatch_models.topics.network import TopicDiscourse
from rumorwatch_models.training.loop import tensor
from rumorwatch_models.training.topics import (
    TOPICS,
    fit_network,
    lexicon_of,
    names_of,
    telling_words,
)

_POSTS_A_TOPIC, _FEWEST_NEW, _MOST_NEW = 200, 5, 30
# A topic persists if it has this many posts, and two words of its name are among their first.
_FEWEST_POSTS, _FIRST_WORDS = 20, 15
_FEWEST_WORDS, _POSTS_SEEN, _MOST_EPOCHS, _TESTED = 100, 150_000, 100, 5


def _persisting(lexicon: Lexicon, messages: torch.Tensor, current: Array) -> list[str]:
    counts = Counter(current).most_common()
    names = [name for name, posts in counts if posts >= _FEWEST_POSTS and name != NO_TOPIC]
    classes = tensor([names.index(name) if name in names else len(names) for name in current])
    telling = telling_words(classes, messages, len(names) + 1, tensor(~lexicon.is_stop))
    firsts = ({lexicon.words[n] for n in row} for row in telling.topk(_FIRST_WORDS)[1].tolist())
    found = [n for n, first in zip(names, firsts, strict=False) if len(first & {*n.split()}) >= 2]
    return found[: TOPICS - _FEWEST_NEW]


def _seeds(meanings: Array, current: Array, kept: list[str], new: int) -> torch.Tensor:
    """The topic that each post starts in, or -1. A stream is too small to find them by words alone.

    Posts gather around the kept topics' centres and new ones. The nearer half of each is its seed.
    """
    known = [meanings[current == name].mean(0) for name in kept]
    fresh = KMeans(len(kept) + new, n_init=1, random_state=0).fit(meanings).cluster_centers_
    apart = [min((math.dist(each, old) for old in known), default=0) for each in fresh]
    start = np.stack([*known, *fresh[np.argsort(apart)[-new:]]])
    found = KMeans(len(start), init=start, n_init=1, max_iter=3).fit(meanings)
    seeds, far = found.labels_.astype(np.int64), found.transform(meanings).min(1)
    for topic in set(seeds):
        seeds[(seeds == topic) & (far > np.median(far[seeds == topic]))] = -1
    return tensor(seeds)


@torch.no_grad()
def picker_of(model: TopicDiscourse, words: list[str], names: list[str]) -> TopicPicker:
    model = model.cpu()
    return TopicPicker(
        words,
        names,
        model.f_e.table.weight.half().numpy(),
        (model.f_theta.weight @ model.mu.weight).T.numpy(),
        model.f_theta(model.mu.bias).numpy(),
        model.signs().half().numpy(),
    )


def _explained(meanings: Array, topics: Array, tested: Array) -> float:
    """The share of the tested posts' spread in meaning that their topics account for."""
    centred = meanings - meanings[~tested].mean(0)
    guessed = np.zeros_like(centred)
    for name in set(topics[~tested]):
        known = centred[(topics == name) & ~tested]
        guessed[topics == name] = known.sum(0) / (len(known) + _FEWEST_POSTS)
    left, whole = (np.square(each[tested]).sum() for each in (centred - guessed, centred))
    return float(100 * (1 - left / whole))


def refit_topics(
    texts: Array, meanings: Array, current: Array, report: Report
) -> TopicPicker | None:
    """Texts (posts, 3) are of post, parent and root, and `current` has the active model's topics.

    Fills in the report. None if the new topics are worse.
    """
    tested = np.array([in_slice(root or own, _TESTED) for own, _, root in texts])
    train, report.posts = texts[~tested], len(texts)
    lexicon = lexicon_of(train[:, 0], least=3)
    if (~lexicon.is_stop).sum() < _FEWEST_WORDS or not tested.any() or len(train) < TOPICS:
        report.note = "The posts have too few words or conversations to tell topics apart."
        return None
    paths = tensor(lexicon.bags(train.flat)).view(len(train), -1)
    kept = _persisting(lexicon, paths[:, :MAX_WORDS], current[~tested])
    wanted = min(len(train) // _POSTS_A_TOPIC, _MOST_NEW)
    count = max(wanted, len(kept) + _FEWEST_NEW)
    seeds = _seeds(meanings[~tested], current[~tested], kept, count - len(kept))
    epochs = min(math.ceil(_POSTS_SEEN / len(train)), _MOST_EPOCHS)
    model = fit_network(lexicon, paths, count, epochs, "topics", seeds=seeds)
    with torch.no_grad():
        found = model.topic_logits(paths).argmax(-1)
    telling = telling_words(found, paths[:, :MAX_WORDS], count, tensor(~lexicon.is_stop))
    picker = picker_of(model, lexicon.words, names_of(telling, lexicon.words, kept))
    before, after = (_explained(meanings, each, tested) for each in (current, picker.pick(texts)))
    report.passed, report.note = after >= before, f"{count} topics, {len(kept)} of them kept."
    report.scores = [Score("meaning explained", int(tested.sum()), before, after, report.passed)]
    return picker if report.passed else None
