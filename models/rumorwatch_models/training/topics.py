"""Training the topic and discourse model."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import torch
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from torch import Tensor

from rumorwatch_models import adapters, post_sets
from rumorwatch_models.corpora import DataFolder
from rumorwatch_models.folder import ModelFolder
from rumorwatch_models.text import words
from rumorwatch_models.topics.lexicon import Lexicon
from rumorwatch_models.topics.network import TopicDiscourse
from rumorwatch_models.training.loop import DEVICE, batches, optimise, padded, tensor

TOPICS, ROLES = 50, 15
_VOCABULARY, _EPOCHS, _BATCH = 7_000, 12, 256
_CHAT_WORDS = {
    *("http", "rt", "u", "ur", "just", "like", "did", "does", "say", "says", "said", "know"),
    *("think", "yes", "yeah", "lol", "oh", "ok", "thanks", "thank", "really", "right", "sorry"),
    *("agree", "true", "wow", "omg", "hope", "good", "im", "dont", "going", "got", "want", "need"),
}


def _is_stop(word: str) -> bool:
    return word in ENGLISH_STOP_WORDS or word in _CHAT_WORDS or len(word) < 2 or "'" in word


def _vocabulary(texts: Iterable[str]) -> list[str]:
    """The most widespread words; the cutoff of twenty posts shrinks with a small corpus."""
    posts = [set(words(text)) for text in texts]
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


def train_topics(data: DataFolder, out: ModelFolder, work: Path) -> None:
    torch.manual_seed(0)
    examples = post_sets.conversations(data) + post_sets.statements(data)
    vocabulary = _vocabulary(example.text for example in examples)
    lexicon = Lexicon(vocabulary, list(filter(_is_stop, vocabulary)), topics=[], roles=[])
    own = [lexicon.bag(example.text) for example in examples]
    around = [lexicon.bag(e.parent) + lexicon.bag(e.root) for e in examples]
    messages, _ = padded(own)
    paths, _ = padded([post + context for post, context in zip(own, around, strict=True)])
    is_stop = tensor(lexicon.is_stop)

    model = TopicDiscourse(len(lexicon.words), TOPICS, ROLES).to(DEVICE)
    optimise(
        model,
        lambda batch: model.loss(messages[batch], paths[batch], is_stop),
        batches([1] * len(examples), _BATCH),
        steps=_EPOCHS * math.ceil(len(examples) / _BATCH),
        rate=0.01,
        checkpoint=work / "topics.pt",
    )

    with torch.no_grad():
        topics = torch.cat([model.topic_logits(ids).argmax(-1) for ids in paths.split(4096)])
        roles = torch.cat([model.role_logits(ids).argmax(-1) for ids in messages.split(4096)])
    marks_role = is_stop & tensor([bool(word) for word in lexicon.words])
    replace(
        lexicon,
        topics=_names(_telling_words(topics, messages, TOPICS, ~is_stop), lexicon.words),
        roles=_names(_telling_words(roles, messages, ROLES, marks_role), lexicon.words),
    ).save(out.lexicon)
    adapters.save(model, out.topics)
