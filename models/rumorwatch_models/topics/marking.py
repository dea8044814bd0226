"""Which words of a post say what it is about, and which say what it does."""

import torch
from torch import Tensor, nn

from rumorwatch_models.topics.network import TopicDiscourse


class WordMarks(nn.Module):
    of_topic: Tensor
    of_role: Tensor

    def __init__(self, topics: TopicDiscourse) -> None:
        super().__init__()
        # The row after the last topic serves a post that has none.
        known = topics.topic_words().detach()
        self.register_buffer("of_topic", torch.cat([known, known.mean(0, keepdim=True)]))
        self.register_buffer("of_role", topics.role_words().detach())

    def forward(self, words: Tensor, topics: Tensor, roles: Tensor) -> tuple[Tensor, ...]:
        """Whether p(w|d) > p(w|z), for word ids and the topic and role of each one's post.

        A word outside the vocabulary is rare, and marks of discourse never are.
        """
        return ((self.of_role[roles, words] > self.of_topic[topics, words]) & (words > 0),)
