"""Training the target network by VTN's schedule (Wei and Mao, SIGIR 2019)."""

import copy
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from rumorwatch_models.sets.labelled import in_slice
from rumorwatch_models.sets.targets import Pair
from rumorwatch_models.targets.commonsense import Commonsense
from rumorwatch_models.targets.head import SIZE, TOPIC_SIZE, TOPICS, Pairs, TargetNetwork
from rumorwatch_models.targets.variational_topics import VariationalTopics
from rumorwatch_models.topics.lexicon import Lexicon
from rumorwatch_models.training.concepts import NO_GRAPH, word_vectors
from rumorwatch_models.training.features import Features

_ADVERSARY = 0.1  # λ
_BATCH, _RATE = 64, 1e-3
_EPOCHS_A_TURN, _MOST_ROUNDS, _PATIENCE = 2, 15, 2
# A target with fewer posts than this is no domain of its own.
_POSTS_A_DOMAIN = 100


class ReversedGradient(torch.autograd.Function):
    """Lets one loss train the discriminator to guess, and what feeds it to give nothing away."""

    @staticmethod
    def forward(_: Any, h: Tensor) -> Tensor:
        return h.view_as(h)

    @staticmethod
    def backward(_: Any, *gradients: Tensor) -> Tensor:
        return -_ADVERSARY * gradients[0]


@dataclass(frozen=True)
class Design:
    """Which evidence a network gets, and which of VTN's parts."""

    parts: frozenset[str]
    graph: Commonsense = NO_GRAPH
    reads: bool = True
    encodes: bool = True

    def inputs(self, features: Features, pairs: Sequence[Pair]) -> Pairs:
        found = features.pairs(pairs, self.graph, self.reads)
        return found._replace(vectors=found.vectors * self.encodes)


class Course(NamedTuple):
    """What a network learns from."""

    labelled: Pairs
    stances: Tensor
    held_out: Tensor
    # The vectors of the destination's posts and target.
    unlabelled: Tensor
    # Of the labelled rows, and then of the others.
    domains: Tensor
    bags: Tensor


def _rows(pairs: Pairs, rows: Tensor) -> Pairs:
    return Pairs(*(column[rows] for column in pairs))


def _domains(pairs: Sequence[Pair]) -> Tensor:
    """0 for a post on a rare target."""
    common = [
        t for t, posts in Counter(p.target for p in pairs).items() if posts >= _POSTS_A_DOMAIN
    ]
    numbers = {target: number for number, target in enumerate(common, 1)}
    return torch.tensor([numbers.get(pair.target, 0) for pair in pairs])


def content_words(lexicon: Lexicon, texts: Sequence[str]) -> Tensor:
    """Bags without stop words and rare words, numbered afresh from 1."""
    words = torch.tensor(lexicon.bags(texts))
    skipped = torch.tensor(lexicon.is_stop)[words] | (words.flatten().bincount()[words] < 3)
    numbered: Tensor = words.masked_fill(skipped, 0).unique(return_inverse=True)[1]
    return numbered


def _epochs(rows: Tensor) -> list[Tensor]:
    shuffled = (rows[torch.randperm(len(rows))] for _ in range(_EPOCHS_A_TURN))
    return [
        batch for epoch in shuffled for batch in epoch.tensor_split(math.ceil(len(rows) / _BATCH))
    ]


def _descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


def fit_network(
    features: Features, design: Design, source: list[Pair], destination: list[Pair], seed: int = 0
) -> TargetNetwork:
    """Learns from the stances of `source`, and from the mere text of `destination`."""
    torch.manual_seed(seed)
    everything, labelled = source + destination, design.inputs(features, source)
    vectors = torch.tensor(features.pair_vectors(everything)).float() * design.encodes
    bags = content_words(features.models.lexicon, [pair.text for pair in everything])
    domains, stances = _domains(everything), torch.tensor([pair.stance for pair in source])
    # Rare targets are held out whole, so that the check is also one of transfer.
    keys = [pair.text if domains[row] else pair.target for row, pair in enumerate(source)]
    held_out = torch.tensor([in_slice(f"{seed}{key}", 8) for key in keys])
    network = TargetNetwork(vectors.shape[-1], len(design.graph.concepts))
    network.graph.words.copy_(word_vectors(features, design.graph))
    course = Course(labelled, stances, held_out, vectors[len(source) :], domains, bags)
    return take_turns(network, course, design.parts)


def take_turns(
    network: TargetNetwork, course: Course, parts: frozenset[str], most_rounds: int = _MOST_ROUNDS
) -> TargetNetwork:
    """Trains topics and network in turns, until the held-out rows stop gaining."""
    labelled, stances, held_out, unlabelled, domains, bags = course
    train, dev = (~held_out).nonzero()[:, 0], held_out.nonzero()[:, 0]
    topics = VariationalTopics(int(bags.max()) + 1, TOPICS, TOPIC_SIZE)
    if network.memory.memory.any():  # A trained network goes on from the topics that it has.
        topics.t.data.copy_(network.memory.memory)
    discriminator = nn.Sequential(
        nn.Linear(SIZE, SIZE), nn.GELU(), nn.Linear(SIZE, int(domains.max()) + 1)
    )
    memory = network.memory.memory.requires_grad_("memory" in parts)
    of_topics = torch.optim.Adam(topics.parameters(), 5 * _RATE, fused=True)
    learners = [*network.parameters(), *discriminator.parameters()]
    of_network = torch.optim.AdamW(learners, _RATE, weight_decay=0.1, fused=True)

    def loss(rows: Tensor) -> Tensor:
        remembered = network.remember(labelled.vectors[rows])
        total = cross_entropy(
            network.decide(remembered, _rows(labelled, rows)), stances[rows]
        )  # L_SP
        if "discriminator" in parts:
            if len(unlabelled):
                others = torch.randint(len(unlabelled), rows.shape)
                remembered = torch.cat([remembered, network.remember(unlabelled[others])])
                rows = torch.cat([rows, len(stances) + others])
            guesses = discriminator(ReversedGradient.apply(remembered))
            total = total + cross_entropy(guesses, domains[rows])  # L_TD
        return total

    rounds: list[tuple[float, TargetNetwork]] = []
    for _ in range(most_rounds):
        if "memory" in parts:
            for rows in _epochs(torch.arange(len(bags))):
                _descend(of_topics, -topics.elbo(bags[rows]))
            memory.data.copy_(topics.t)
        network.train()
        for rows in _epochs(train):
            _descend(of_network, loss(rows))
        topics.t.data.copy_(memory)
        with torch.no_grad():
            checked = cross_entropy(network.eval()(_rows(labelled, dev)), stances[dev])
        rounds.append((checked.item(), copy.deepcopy(network)))
        best = min(range(len(rounds)), key=lambda index: rounds[index][0])
        if len(rounds) - best > _PATIENCE:
            break
    return rounds[best][1].requires_grad_(True)
