"""Topics from the conversation and a discourse role from the message, as one autoencoder."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import gumbel_softmax, log_softmax

_HIDDEN = 64
_MUTUAL_INFORMATION = 0.01  # λ
_BALANCE = 30.0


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

    def loss(self, message: Tensor, conversation: Tensor, is_stop: Tensor) -> Tensor:
        """−(L_z + L_d + L_x − λ L_MI) for padded word ids; `is_stop` flags words by id."""
        hidden = self.f_e(conversation)
        mu, log_sigma = self.mu(hidden), self.log_sigma(hidden)
        z = mu + torch.randn_like(mu) * log_sigma.exp()
        theta = self.f_theta(z).softmax(-1)  # (n, topics)
        log_pi = self.role_logits(message).log_softmax(-1)  # (n, roles)
        pi = log_pi.exp()
        d = gumbel_softmax(log_pi, tau=0.5, hard=True)
        topic_words, role_words = self.f_t(theta), self.f_d(d)  # (n, words)

        # Topics earn nothing from stop words, so any probability they give one is a penalty.
        content = conversation.masked_fill(is_stop[conversation], 0)
        kl_z = (mu.square() + (2 * log_sigma).exp() - 1 - 2 * log_sigma).sum(-1) / 2
        kl_d = (pi * log_pi).sum(-1) + math.log(pi.shape[-1])
        l_z = _likelihood(topic_words, content) - kl_z
        # Likewise roles earn nothing from content words here, or they would become more topics.
        l_d = _likelihood(role_words, message.masked_fill(~is_stop[message], 0)) - kl_d
        l_x = _likelihood(role_words + topic_words - self.f_t.bias, message)
        objective = (l_z + l_d + l_x).mean() - _MUTUAL_INFORMATION * _mutual_information(theta, pi)
        # Not in the paper. Left alone, a few topics take every post and the rest go unused.
        loss: Tensor = _BALANCE * _imbalance(theta) - objective
        return loss


def _likelihood(logits: Tensor, ids: Tensor) -> Tensor:
    return (log_softmax(logits, -1).gather(1, ids) * (ids > 0)).sum(-1)


def _imbalance(theta: Tensor) -> Tensor:
    """How far the batch's use of topics is from even: KL(uniform ‖ mean θ)."""
    use = theta.mean(0).clamp_min(1e-9)
    return -(use * len(use)).log().mean()


def _mutual_information(theta: Tensor, pi: Tensor) -> Tensor:
    """E[KL(p(d|z) ‖ p(d))], from the batch's joint distribution of topics and roles."""
    joint = (theta.T @ pi / len(pi)).clamp_min(1e-9)
    return (joint * (joint / (joint.sum(1, keepdim=True) * joint.sum(0))).log()).sum()
