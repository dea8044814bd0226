"""Training the topic and discourse model."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import torch
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from torch import Tensor

from rumorwatch_models import adapters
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
_VOCABULARY, _EPOCHS, _BATCH = 7_000, 12, 256
_CHAT_WORDS = {
    *("http", "rt", "u", "ur", "just", "like", "did", "does", "say", "says", "said", "know"),
    *("think", "yes", "yeah", "lol", "oh", "ok", "thanks", "thank", "really", "right", "sorry"),
    *("agree", "true", "wow", "omg", "hope", "good", "im", "dont", "going", "got", "want", "need"),
}


def _is_stop(word: str) -> bool:
    listed = word in ENGLISH_STOP_WORDS or word in _CHAT_WORDS
    return listed or len(word) < 2 or "'" in word or word.startswith(CUE)


def _vocabulary(texts: Iterable[str]) -> list[str]:
    """The most widespread words; the cutoff of twenty posts shrinks with a small corpus."""
    # A content word in a cue would draw topics into the roles.
    posts = [
        {*found, *(cue for cue in cues(found) if " " not in cue or _is_stop(cue.split(" ")[1]))}
        for found in map(words, texts)
    ]
    counts = Counter(word for post in posts for word in post)
    cutoff = min(20, len(posts) // 5_000)
    ranked = sorted(counts, key=lambda word: (-counts[word], word))[:_VOCABULARY]
    return ["", *(word for word in ranked if counts[word] >= cutoff)]


def _names(scores: Tensor, vocabulary: list[str]) -> list[str]:
    """Each row's top three words, and more where that name is taken."""
    names: list[str] = []
    for ranking in scores.argsort(-1, descending=True).tolist():
        choices = (" ".join(vocabulary[i] for i in ranking[:n]) for n in range(3, len(ranking)))
        names.append(next(name for name in choices if name not in names))
    return names


def _telling_words(classes: Tensor, ids: Tensor, count: int, allowed: Tensor) -> Tensor:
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


def fit_topics(
    examples: list[Example],
    checkpoint: Path | None,
    only: Half | None = None,
    epochs: int = _EPOCHS,
) -> tuple[TopicDiscourse, Lexicon]:
    torch.manual_seed(0)
    vocabulary = _vocabulary(example.text for example in examples)
    lexicon = Lexicon(vocabulary, list(filter(_is_stop, vocabulary)), topics=[], roles=[])
    bags = tensor(lexicon.bags(text for example in examples for text in example.texts))
    paths = bags.view(len(examples), -1)
    messages, marking = paths[:, :MAX_WORDS], tensor(list(map(_marking, vocabulary)))

    model = TopicDiscourse(len(vocabulary), TOPICS, ROLES).to(DEVICE)
    counts = paths.flatten().bincount(minlength=len(vocabulary)) * (marking == 0)
    model.f_t.bias.data.copy_((counts + 0.1).log())
    optimise(
        model,
        lambda batch: model.loss(messages[batch], paths[batch], marking, only),
        batches([1] * len(examples), _BATCH),
        steps=epochs * math.ceil(len(examples) / _BATCH),
        rate=0.01,
        checkpoint=checkpoint,
    )

    with torch.no_grad():
        topics = torch.cat([model.topic_logits(ids).argmax(-1) for ids in paths.split(4096)])
        roles = torch.cat([model.role_logits(ids).argmax(-1) for ids in messages.split(4096)])
    readable = [w == "http" or (_marking(w) >= 1 and not w.startswith(CUE)) for w in vocabulary]
    return model, replace(
        lexicon,
        topics=_names(_telling_words(topics, messages, TOPICS, marking == 0), vocabulary),
        roles=_names(_telling_words(roles, messages, ROLES, tensor(readable)), vocabulary),
    )


def train_topics(data: DataFolder, out: ModelFolder, work: Path) -> None:
    examples = unlabelled.conversations(data) + unlabelled.statements(data)
    model, lexicon = fit_topics([e for e in examples if untested(data, e.text)], work / "topics.pt")
    lexicon.save(out.lexicon)
    adapters.save(model, out.topics)
