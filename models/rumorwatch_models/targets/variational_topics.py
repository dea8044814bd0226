"""The topics of VTN (Wei and Mao, SIGIR 2019), by neural variational inference."""

import torch
from torch import Tensor, nn

_HIDDEN = 64


class VariationalTopics(nn.Module):
    def __init__(self, words: int, topics: int, size: int) -> None:
        super().__init__()
        self.t = nn.Parameter(torch.randn(topics, size) * size**-0.5)
        self.e = nn.Parameter(torch.randn(words, size))
        self.read = nn.EmbeddingBag(words, _HIDDEN, mode="mean", padding_idx=0)
        self.mu = nn.Linear(_HIDDEN, topics)
        self.log_variance = nn.Linear(_HIDDEN, topics)
        self.w = nn.Linear(topics, topics)
        self.w.weight.data.copy_(4 * torch.eye(topics))

    def phi(self) -> Tensor:
        """φ_k = softmax(E t_k), (topics, words)."""
        return (self.t @ self.e.T).softmax(-1)

    def elbo(self, x: Tensor) -> Tensor:
        """The mean over bags of words, given as padded ids (posts, words)."""
        hidden = torch.tanh(self.read(x))
        mu, log_variance = self.mu(hidden), self.log_variance(hidden)
        z = mu + torch.randn_like(mu) * (log_variance / 2).exp()
        theta = self.w(z).softmax(-1)  # θ = softmax(W z)
        likelihood = ((theta @ self.phi()).gather(1, x).add(1e-10).log() * (x > 0)).sum(-1)
        divergence = (mu.square() + log_variance.exp() - 1 - log_variance).sum(-1) / 2
        elbo: Tensor = (likelihood - divergence).mean()
        return elbo
