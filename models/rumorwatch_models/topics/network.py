"""Topics from the conversation and a discourse role from the message, as one autoencoder."""

import math
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import gumbel_softmax, log_softmax, normalize

_HIDDEN = 64
_MUTUAL_INFORMATION = 0.01  # λ
_CONTRAST = 4.0
# The rest is not in the paper, whose objective leaves most topics of short posts alike or unused.
_PRIOR = 0.1  # the weight of z's divergence from its prior
_BALANCE, _ROLE_BALANCE = 30.0, 3.0  # even use of topics, and of roles
_OVERLAP = 14.0  # topics that favour the same words
_SHRINK = 1e-4  # a rare word at the top of a topic

Half = Literal["topics", "discourse"]


class _Bag(nn.Module):
    """A linear layer over a bag of words, given as padded ids (n, words)."""

    def __init__(self, words: int) -> None:
        super().__init__()
        self.table = nn.Embedding(words, _HIDDEN, padding_idx=0)
        self.table.weight.data.mul_(0.1)

    def forward(self, ids: Tensor) -> Tensor:
        count = (ids > 0).sum(-1, keepdim=True).clamp_min(1)
        return torch.tanh(self.table(ids).sum(-2) / count.float().sqrt())


class TopicDiscourse(nn.Module):
    def __init__(self, words: int, topics: int, roles: int) -> None:
        super().__init__()
        self.f_e = _Bag(words)
        self.mu = nn.Linear(_HIDDEN, topics)
        self.log_sigma = nn.Linear(_HIDDEN, topics)
        self.f_theta = nn.Linear(topics, topics)
        self.f_theta.weight.data.copy_(4 * torch.eye(topics))
        self.f_pi = nn.Sequential(_Bag(words), nn.Linear(_HIDDEN, roles))
        self.f_t = nn.Linear(topics, words)
        self.f_d = nn.Linear(roles, words)

    def topic_logits(self, conversation: Tensor) -> Tensor:
        """The logits of θ at the mean of z."""
        logits: Tensor = self.f_theta(self.mu(self.f_e(conversation)))
        return logits

    def role_logits(self, message: Tensor) -> Tensor:
        """The logits of π."""
        logits: Tensor = self.f_pi(message)
        return logits

    def _words_of(self, theta: Tensor) -> Tensor:
        """f_T(θ). Centring θ sends what all topics share to the bias, and leaves each its own."""
        logits: Tensor = self.f_t(_CONTRAST * (theta - 1 / theta.shape[-1]))
        return logits

    def topic_words(self) -> Tensor:
        """p(w|z) of each topic alone, (topics, words)."""
        return self._words_of(torch.eye(self.f_t.in_features).to(self.f_t.weight)).softmax(-1)

    def signs(self) -> Tensor:
        """How far each word shows each topic, (topics, words). A post needs 1 in all to have it.

        That is one of the topic's first 5 words, or two of its first 50.
        """
        ranks = self.topic_words().detach().argsort(-1, descending=True).argsort(-1)
        signs = (ranks < 5) / 2 + (ranks < 50) / 2
        signs[:, 0] = 0
        return signs

    def role_words(self) -> Tensor:
        """p(w|d) of each role, (roles, words)."""
        return (self.f_d.weight.T + self.f_d.bias).softmax(-1)

    def features(self, words: Tensor) -> Tensor:
        """θ and π, for padded word ids (n, posts, words) of a message and then its context."""
        theta, pi = self.topic_logits(words.flatten(1)), self.role_logits(words[:, 0])
        return torch.cat([theta.softmax(-1), pi.softmax(-1)], -1)  # (n, topics + roles)

    def loss(
        self, message: Tensor, conversation: Tensor, marking: Tensor, only: Half | None = None
    ) -> Tensor:
        """−(L_z + L_d + L_x − λ L_MI) for padded word ids, or `only` one half's own ELBO.

        `marking` is how much each word, by id, counts as a mark of discourse: 0 for a content word.
        """
        hidden = self.f_e(conversation)
        mu, log_sigma = self.mu(hidden), self.log_sigma(hidden)
        z = mu + torch.randn_like(mu) * log_sigma.exp()
        theta = self.f_theta(z).softmax(-1)  # (n, topics)
        log_pi = self.role_logits(message).log_softmax(-1)  # (n, roles)
        pi = log_pi.exp()
        d = gumbel_softmax(log_pi, tau=0.5, hard=True)
        topic_words = self._words_of(theta)  # (n, words)
        role_words = self.f_d(d)

        # Topics earn nothing from stop words, so any probability they give one is a penalty.
        kl_z = (mu.square() + (2 * log_sigma).exp() - 1 - 2 * log_sigma).sum(-1) / 2
        l_z = _likelihood(topic_words, conversation, marking == 0) - _PRIOR * kl_z
        # Likewise roles earn nothing from content words here, or they would become more topics.
        kl_d = (pi * log_pi).sum(-1) + math.log(pi.shape[-1])
        l_d = _likelihood(role_words, message, marking) - kl_d
        topics = _BALANCE * _imbalance(theta) + _OVERLAP * _overlap(self.topic_words()) - l_z.mean()
        topics = topics + _SHRINK * self.f_t.weight.square().sum()
        roles = _ROLE_BALANCE * _imbalance(pi) - l_d.mean()
        if only:
            return topics if only == "topics" else roles
        both = role_words + topic_words - self.f_t.bias
        l_x = _likelihood(both, message, torch.ones_like(marking)).mean()
        loss: Tensor = topics + roles - l_x + _MUTUAL_INFORMATION * _mutual_information(theta, pi)
        return loss


def _likelihood(logits: Tensor, ids: Tensor, weights: Tensor) -> Tensor:
    return (log_softmax(logits, -1).gather(1, ids) * weights[ids] * (ids > 0)).sum(-1)


def _imbalance(theta: Tensor) -> Tensor:
    """How far the batch's use of topics or roles is from even: KL(uniform ‖ mean θ)."""
    use = theta.mean(0).clamp_min(1e-9)
    return -(use * len(use)).log().mean()


def _overlap(distributions: Tensor) -> Tensor:
    """The mean cosine between rows (after Miao et al., 2017)."""
    overlap: Tensor = normalize(distributions, dim=-1).mean(0).square().sum()
    return overlap


def _mutual_information(theta: Tensor, pi: Tensor) -> Tensor:
    """E[KL(p(d|z) ‖ p(d))], from the batch's joint distribution of topics and roles."""
    joint = (theta.T @ pi / len(pi)).clamp_min(1e-9)
    return (joint * (joint / (joint.sum(1, keepdim=True) * joint.sum(0))).log()).sum()
