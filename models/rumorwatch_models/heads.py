"""Everything trained above the encoder, and the two questions it answers when served."""

import torch
from torch import Tensor, nn

from rumorwatch_models import adapters
from rumorwatch_models.folder import ModelFolder
from rumorwatch_models.rumor.head import RumorHead
from rumorwatch_models.stance.head import StanceHead
from rumorwatch_models.topics.lexicon import Lexicon
from rumorwatch_models.topics.network import TopicDiscourse


class Calibration(nn.Module):
    """Platt scaling from a logit to a probability; fitted on dev data after training."""

    line: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("line", torch.tensor([1.0, 0.0]))

    def forward(self, logits: Tensor) -> Tensor:
        return torch.sigmoid(self.line[0] * logits + self.line[1])


class Heads(nn.Module):
    def __init__(self, vector_size: int, topics: int) -> None:
        super().__init__()
        self.stance = StanceHead(vector_size, topics)
        self.rumor = RumorHead(vector_size)
        self.abuse = nn.Sequential(nn.Dropout(0.1), nn.Linear(vector_size, 1), nn.Flatten(0))
        self.rumor_calibration = Calibration()
        self.abuse_calibration = Calibration()


class PostScores(nn.Module):
    """Stance probabilities, topic, discourse role and abuse probability of posts in context."""

    def __init__(self, heads: Heads, topics: TopicDiscourse) -> None:
        super().__init__()
        self.heads, self.topics = heads, topics

    def forward(self, vectors: Tensor, places: Tensor, words: Tensor) -> tuple[Tensor, ...]:
        """Vectors (posts, 3, size) and word ids (posts, 3, words) are of post, parent and root."""
        stance = self.heads.stance(vectors, places).softmax(-1)
        abuse = self.heads.abuse_calibration(self.heads.abuse(vectors[:, 0]))
        topic = self.topics.topic_logits(words.flatten(1)).argmax(-1)
        role = self.topics.role_logits(words[:, 0]).argmax(-1)
        return stance, topic, role, abuse


class RumorScores(nn.Module):
    """The rumor probability of conversations."""

    def __init__(self, heads: Heads) -> None:
        super().__init__()
        self.heads = heads

    def forward(self, roots: Tensor, tallies: Tensor) -> tuple[Tensor, ...]:
        return (self.heads.rumor_calibration(self.heads.rumor(roots, tallies)),)


def load_scores(folder: ModelFolder) -> tuple[PostScores, RumorScores]:
    lexicon = Lexicon.load(folder.lexicon)
    heads = Heads(folder.vector_size, len(lexicon.topics))
    topics = TopicDiscourse(len(lexicon.words), len(lexicon.topics), len(lexicon.roles))
    adapters.load(heads, folder.heads)
    adapters.load(topics, folder.topics)
    return PostScores(heads, topics).eval(), RumorScores(heads).eval()
