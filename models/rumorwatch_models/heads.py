"""Everything trained above the encoder."""

from torch import Tensor, nn

from rumorwatch_models import adapters
from rumorwatch_models.folder import ModelFolder
from rumorwatch_models.rumor.head import RumorHead
from rumorwatch_models.stance.head import StanceHead
from rumorwatch_models.topics.lexicon import Lexicon
from rumorwatch_models.topics.network import TopicDiscourse


class Heads(nn.Module):
    def __init__(self, vector_size: int, lexicon: Lexicon) -> None:
        super().__init__()
        self.stance = StanceHead(vector_size, len(lexicon.topics), len(lexicon.words))
        self.rumor = RumorHead(vector_size)
        self.abuse = nn.Sequential(nn.Dropout(0.1), nn.Linear(vector_size, 1), nn.Flatten(0))
        # Platt scaling, fitted on dev data after training.
        self.abuse_calibration = nn.Linear(1, 1)


class PostScores(nn.Module):
    """Stance probabilities, topic, discourse role and abuse probability of posts in context."""

    def __init__(self, heads: Heads, topics: TopicDiscourse) -> None:
        super().__init__()
        self.heads, self.topics = heads, topics

    def forward(self, vectors: Tensor, places: Tensor, words: Tensor) -> tuple[Tensor, ...]:
        """Vectors (posts, 3, size) and word ids (posts, 3, words) are of post, parent and root."""
        stance = self.heads.stance(vectors, places, words[:, 0]).softmax(-1)
        abuse = self.heads.abuse_calibration(self.heads.abuse(vectors[:, 0])[:, None]).sigmoid()
        topic = self.topics.topic_logits(words.flatten(1)).argmax(-1)
        role = self.topics.role_logits(words[:, 0]).argmax(-1)
        return stance, topic, role, abuse[:, 0]


def load_scores(folder: ModelFolder) -> tuple[PostScores, RumorHead]:
    lexicon = Lexicon.load(folder.lexicon)
    heads = Heads(folder.vector_size, lexicon)
    topics = TopicDiscourse(len(lexicon.words), len(lexicon.topics), len(lexicon.roles))
    adapters.load(heads, folder.heads)
    adapters.load(topics, folder.topics)
    return PostScores(heads, topics).eval(), heads.rumor
