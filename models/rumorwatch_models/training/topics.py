"""Training the topic and discourse model."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from torch import Tensor
from torch.nn.functional import cross_entropy

from rumorwatch_models import adapters
from rumorwatch_models.arrays import Array
from rumorwatch_models.corpora import DataFolder, Example
from rumorwatch_models.folder import ModelFolder
from rumorwatch_models.labels import ROLES
from rumorwatch_models.sets import unlabelled
from rumorwatch_models.sets.tested import untested
from rumorwatch_models.text import CUE, cues, words
from rumorwatch_models.topics.lexicon import MAX_WORDS, Lexicon
from rumorwatch_models.topics.network import Half, TopicDiscourse
from rumorwatch_models.training.loop import DEVICE, batches, optimise, tensor

TOPICS = 50
_STRONG_MARK, _WEAK_MARK = 4.0, 0.1
_SEED_WEIGHT = 3.0
_VOCABULARY, _EPOCHS, _BATCH = 7_000, 12, 256
_CHAT_WORDS = {
    *("http", "rt", "u", "ur", "just", "like", "did", "does", "say", "says", "said", "know"),
    *("think", "yes", "yeah", "lol", "oh", "ok", "thanks", "thank", "really", "right", "sorry"),
    *("agree", "true", "wow", "omg", "hope", "good", "im", "dont", "going", "got", "want", "need"),
}


def _is_stop(word: str) -> bool:
    listed = word in ENGLISH_STOP_WORDS or word in _CHAT_WORDS
    return listed or len(word) < 2 or "'" in word or word.startswith(CUE)


def lexicon_of(texts: Iterable[str], least: int = 0) -> Lexicon:
    """The most widespread words. The cutoff of twenty posts shrinks with a corpus, to `least`."""
    # A content word in a cue would draw topics into the roles.
    posts = [
        {*found, *(cue for cue in cues(found) if " " not in cue or _is_stop(cue.split(" ")[1]))}
        for found in map(words, texts)
    ]
    counts = Counter(word for post in posts for word in post)
    cutoff = max(least, min(20, len(posts) // 5_000))
    ranked = sorted(counts, key=lambda word: (-counts[word], word))[:_VOCABULARY]
    vocabulary = ["", *(word for word in ranked if counts[word] >= cutoff)]
    return Lexicon(vocabulary, list(filter(_is_stop, vocabulary)), topics=[], roles=[])


def names_of(scores: Tensor, vocabulary: list[str], given: Sequence[str] = ()) -> list[str]:
    """Each row's top three words, and more where a name has just those. The first may be given."""
    names = list(given)
    for ranking in scores[len(given) :].argsort(-1, descending=True).tolist():
        choices = (" ".join(vocabulary[i] for i in ranking[:n]) for n in range(3, len(ranking)))
        taken = [set(name.split(" ")) for name in names]
        names.append(next(name for name in choices if set(name.split(" ")) not in taken))
    return names


def telling_words(classes: Tensor, ids: Tensor, count: int, allowed: Tensor) -> Tensor:
    """How much each word sets each class apart: its term of KL(p(w|class) ‖ p(w))."""
    size = len(allowed)
    cells = (classes[:, None] * size + ids).flatten()
    counts = torch.bincount(cells, minlength=count * size).view(count, size) * allowed + 1e-3
    within, overall = counts / counts.sum(1, keepdim=True), counts.sum(0) / counts.sum()
    return (within * (within / overall).log()).masked_fill(~allowed, -math.inf)


def _marking(word: str) -> float:
    """How a post opens, and whether it asks or exclaims, say most about what it does.

    Links, names and other punctuation say more about the platform it is on.
    """
    mark = word.rpartition(" ")[2]
    if mark in ("?", "!") or (word.startswith(f"{CUE}first") and mark.isalpha() and mark != "http"):
        return _STRONG_MARK
    if not _is_stop(word):
        return 0.0
    return 1.0 if mark != "http" and any(map(str.isalpha, mark)) else _WEAK_MARK


def fit_network(
    lexicon: Lexicon,
    paths: Tensor,
    topics: int,
    epochs: int,
    only: Half | None = None,
    checkpoint: Path | None = None,
    seeds: Tensor | None = None,
) -> TopicDiscourse:
    """`paths` has the word ids of each post, its parent and its root.

    `seeds` gives the topic that a post is to keep, or -1.
    """
    torch.manual_seed(0)
    messages, marking = paths[:, :MAX_WORDS], tensor(list(map(_marking, lexicon.words)))
    model = TopicDiscourse(len(marking), topics, ROLES).to(DEVICE)
    counts = paths.flatten().bincount(minlength=len(marking)) * (marking == 0)
    model.f_t.bias.data.copy_((counts + 0.1).log())

    def loss(batch: Array) -> Tensor:
        total = model.loss(messages[batch], paths[batch], marking, only)
        if seeds is not None:
            logits = model.topic_logits(paths[batch])
            strayed = cross_entropy(logits, seeds[batch], ignore_index=-1, reduction="none")
            total = total + _SEED_WEIGHT * strayed.mean()
        return total

    steps = epochs * math.ceil(len(paths) / _BATCH)
    optimise(model, loss, batches([1] * len(paths), _BATCH), steps, 0.01, checkpoint)
    return model


def fit_topics(
    examples: list[Example],
    checkpoint: Path | None,
    only: Half | None = None,
    epochs: int = _EPOCHS,
) -> tuple[TopicDiscourse, Lexicon]:
    lexicon = lexicon_of(example.text for example in examples)
    bags = tensor(lexicon.bags(text for example in examples for text in example.texts))
    paths, vocabulary = bags.view(len(examples), -1), lexicon.words
    messages, marking = paths[:, :MAX_WORDS], tensor(list(map(_marking, vocabulary)))
    model = fit_network(lexicon, paths, TOPICS, epochs, only, checkpoint)
    with torch.no_grad():
        topics = torch.cat([model.topic_logits(ids).argmax(-1) for ids in paths.split(4096)])
        roles = torch.cat([model.role_logits(ids).argmax(-1) for ids in messages.split(4096)])
    readable = [w == "http" or (_marking(w) >= 1 and not w.startswith(CUE)) for w in vocabulary]
    return model, replace(
        lexicon,
        topics=names_of(telling_words(topics, messages, TOPICS, marking == 0), vocabulary),
        roles=names_of(telling_words(roles, messages, ROLES, tensor(readable)), vocabulary),
    )


def train_topics(data: DataFolder, out: ModelFolder, work: Path) -> None:
    examples = unlabelled.conversations(data) + unlabelled.statements(data)
    model, lexicon = fit_topics([e for e in examples if untested(data, e.text)], work / "topics.pt")
    lexicon.save(out.lexicon)
    adapters.save(model, out.topics)
