"""The topic memory of VTN (Wei and Mao, SIGIR 2019)."""

import torch
from torch import Tensor, nn


class TopicMemory(nn.Module):
    def __init__(self, topics: int, topic_size: int, size: int, hops: int = 2) -> None:
        super().__init__()
        self.hops = hops
        # M. Training starts it from the topics' embeddings.
        self.memory = nn.Parameter(torch.zeros(topics, topic_size))
        self.w1 = nn.Linear(size, topic_size, bias=False)
        self.w2 = nn.Linear(size, size)
        self.narrow = nn.Linear(topic_size, size, bias=False)

    def forward(self, h: Tensor) -> Tensor:
        for _ in range(self.hops):
            alpha = torch.softmax(self.w1(h) @ self.memory.T, -1)  # α, (posts, topics)
            o = self.narrow(alpha @ self.memory)  # o = Σ α_k m_k, (posts, size)
            h = self.w2(h) + o  # h′ = W₂ h + o
        return h
