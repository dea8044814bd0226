"""Everything trained above the encoder that labels every post."""

import torch
from torch import Tensor, nn

from rumorwatch_models import adapters
from rumorwatch_models.folder import ModelFolder
from rumorwatch_models.lines import Line
from rumorwatch_models.rumor.head import RumorHead
from rumorwatch_models.stance.head import StanceHead
from rumorwatch_models.topics.lexicon import Lexicon
from rumorwatch_models.topics.network import TopicDiscourse


class Heads(nn.Module):
    def __init__(self, vector_size: int, lexicon: Lexicon) -> None:
        super().__init__()
        topics, words = len(lexicon.topics), len(lexicon.words)
        features = topics + len(lexicon.roles)
        self.stance = StanceHead(vector_size, topics, words, features)
        self.rumor = RumorHead(vector_size + features, words)
        self.abuse = Line(vector_size + features, words, 1)
        self.checkable = Line(vector_size + features, words, 1)


def own_inputs(topics: TopicDiscourse, vectors: Tensor, words: Tensor) -> Tensor:
    """A post's vector, θ and π, with no context: (posts, size + topics + roles)."""
    return torch.cat([vectors, topics.features(words[:, None])], -1)


class PostScores(nn.Module):
    """Stance probabilities, topic or -1, role, and the abuse and checkable probabilities."""

    signs: Tensor

    def __init__(self, heads: Heads, topics: TopicDiscourse) -> None:
        super().__init__()
        self.heads, self.topics = heads, topics
        self.register_buffer("signs", topics.signs())

    def forward(self, vectors: Tensor, places: Tensor, words: Tensor) -> tuple[Tensor, ...]:
        """Vectors (posts, 3, size) and word ids (posts, 3, words) are of post, parent and root."""
        heads, own = self.heads, words[:, 0]
        features = self.topics.features(words)
        theta, pi = features.split([self.topics.f_t.in_features, self.topics.f_d.in_features], -1)
        inputs, topic = own_inputs(self.topics, vectors[:, 0], own), theta.argmax(-1)
        fits = self.signs[topic[:, None], words.flatten(1)].sum(-1) >= 1
        return (
            heads.stance(vectors, places, own, features).softmax(-1),
            torch.where(fits, topic, -1),
            pi.argmax(-1),
            heads.abuse(inputs, own)[:, 0].sigmoid(),
            heads.checkable(inputs, own)[:, 0].sigmoid(),
        )


class RumorScores(nn.Module):
    def __init__(self, heads: Heads, topics: TopicDiscourse) -> None:
        super().__init__()
        self.head, self.topics = heads.rumor, topics

    def forward(self, roots: Tensor, words: Tensor, tallies: Tensor) -> tuple[Tensor, ...]:
        return (self.head(own_inputs(self.topics, roots, words), words, tallies).sigmoid(),)


def load_topics(folder: ModelFolder) -> TopicDiscourse:
    lexicon = Lexicon.load(folder.lexicon)
    topics = TopicDiscourse(len(lexicon.words), len(lexicon.topics), len(lexicon.roles))
    adapters.load(topics, folder.topics)
    return topics


def load_heads(folder: ModelFolder) -> Heads:
    heads = Heads(folder.vector_size, Lexicon.load(folder.lexicon))
    adapters.load(heads, folder.heads)
    return heads
