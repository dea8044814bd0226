"""Fitting the heads that label every post, on the vectors that the served encoder gives."""

import copy
import logging
import math
from collections import defaultdict
from itertools import product

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from rumorwatch_models import adapters
from rumorwatch_models.corpora import DataFolder, Example
from rumorwatch_models.encoder.vectors import TRAITS
from rumorwatch_models.heads import Heads
from rumorwatch_models.labels import ROLES, STANCES, Place
from rumorwatch_models.lines import Line
from rumorwatch_models.rumor.head import RumorHead, shares
from rumorwatch_models.sets import abuse, rumor, stance
from rumorwatch_models.sets.labelled import Labelled
from rumorwatch_models.stance.head import StanceHead
from rumorwatch_models.training.features import Features, Threads
from rumorwatch_models.training.fitting import fit_line, minimise, rescale, surprise
from rumorwatch_models.training.loop import batches, optimise
from rumorwatch_models.training.syllabus import Syllabus, Taught

log = logging.getLogger(__name__)

_BATCH, _EPOCHS = 64, 4
# On the roots that the encoder learned from, its traits look better than they are. At this share
# the line is calibrated on an event that it has not seen.
_RUMOR_TRAITS = 0.02


def stance_logits(head: StanceHead, posts: Threads) -> Tensor:
    with torch.no_grad():
        logits: Tensor = head(posts.vectors, posts.places, posts.words, posts.features)
    return logits


def _learn_stance(
    head: StanceHead, features: Features, taught: Taught, parts: frozenset[str]
) -> None:
    posts, answers = features.threads(taught.examples), torch.tensor(taught.answers)
    memory = head.network.memory.memory
    if "memory" in parts:
        named = features.vectors(features.models.lexicon.topics)[:, :-TRAITS]
        memory.data.copy_(torch.tensor(named))
    memory.requires_grad_("memory" in parts)
    optimise(
        head.network,
        lambda rows: cross_entropy(
            head.network(posts.vectors[rows], posts.places[rows]), answers[rows]
        ),
        batches(np.ones(len(answers)), _BATCH),
        steps=_EPOCHS * math.ceil(len(answers) / _BATCH),
        rate=2e-3,
    )
    memory.requires_grad_(True)
    inputs = head.line_inputs(posts.vectors, posts.places, posts.features * features.kept(parts))
    fit_line(head.line, inputs, posts.words, answers, dense=3, lexical=0.3)


def fit_stance(
    head: StanceHead, features: Features, taught: Taught, dev: Labelled, parts: frozenset[str]
) -> None:
    """A first fit gives the class priors on dev data, and then the head learns from that too."""
    trial = copy.deepcopy(head)
    _learn_stance(trial, features, taught, parts)
    # A coarse grid: the dev set is too small to support a fine one.
    logits = stance_logits(trial, features.threads(dev.examples))

    def score(prior: tuple[float, ...]) -> float:
        guesses = (logits + torch.tensor(prior)).argmax(-1)
        return float(f1_score(dev.labels, guesses, average="macro"))

    shifts = (0.0, 0.3, -0.3, 0.6)
    prior = max(product(shifts, shifts, shifts, [0.0]), key=score)
    log.debug("stance: dev macro-F1 %.3f, %.3f with priors %s", score((0.0,)), score(prior), prior)
    _learn_stance(head, features, taught + Taught.of(dev.evened(), len(STANCES)), parts)
    head.prior.copy_(torch.tensor(prior))


def fit_binary(
    line: Line, features: Features, taught: Taught, parts: frozenset[str], traits: float = 1
) -> None:
    """`traits` is how far the line may lean on them, from 0 to 1."""
    inputs, words = features.posts(taught.examples)
    kept = features.kept(parts)
    meaning = torch.ones(inputs.shape[1] - TRAITS - len(kept))
    scale = torch.cat([meaning, torch.full([TRAITS], traits), kept])
    rescale(line, 0, 0)
    fit_line(line, inputs * scale, words, torch.tensor(taught.answers), dense=10, lexical=1)
    line.dense.weight.data.mul_(scale)


@torch.no_grad()
def calibrate(line: Line, features: Features, dev: Labelled) -> None:
    """Platt scaling, folded into the line's weights."""
    scaling = LogisticRegression().fit(line(*features.posts(dev.examples)), dev.labels)
    rescale(line, scaling.coef_.item(), scaling.intercept_.item())


def tallies(
    head: StanceHead, features: Features, posts: list[Example], roots: list[Example], most: int
) -> Tensor:
    """Each root's replies among `posts` by stance and role: the first 0 to `most`, or all for 0."""
    threads, random = defaultdict(list), np.random.default_rng(0)
    for post in posts:
        if post.place != Place.ROOT:
            threads[post.row["conversation_id"]].append(post)
    seen = [
        threads[r.row.get("conversation_id")][: random.integers(most) if most else None]
        for r in roots
    ]
    replies = features.threads([reply for some in seen for reply in some])
    stances = one_hot(stance_logits(head, replies).argmax(-1), len(STANCES))
    roles = one_hot(replies.features[:, -ROLES:].argmax(-1), ROLES)
    counted = torch.cat([stances, roles], -1).split(list(map(len, seen)))
    return torch.stack([some.sum(0) for some in counted]).float()


def fit_rumor(
    head: RumorHead,
    stances: StanceHead,
    features: Features,
    data: DataFolder,
    parts: frozenset[str],
) -> None:
    def replies(posts: list[Example], roots: Labelled) -> Tensor:
        """Each root is seen with its first few replies, a random number of them, as in a stream."""
        counted = tallies(stances, features, posts, roots.examples, most=30)
        counted[:, -ROLES:] *= "discourse" in parts
        return shares(counted)

    def answers(roots: Labelled) -> Tensor:
        return torch.tensor(Taught.of(roots).answers)

    train, dev = rumor.split(data)
    fit_binary(head.root, features, Taught.of(train), parts, _RUMOR_TRAITS)
    posts, line = rumor.training_threads(data), head.replies
    threads = rumor.roots(posts)
    seen, gold = replies(posts, threads), answers(threads)
    torch.nn.init.zeros_(line.weight)
    minimise(line.parameters(), lambda: surprise(line(seen), gold) + line.weight.square().sum())

    # The two are weighed, and so calibrated, on an event that neither has seen.
    checked = dev + rumor.talk_roots(data)
    with torch.no_grad():
        of_replies = replies(rumor.dev_threads(data), checked) @ line.weight.T
        signs = torch.cat([head.root(*features.posts(checked.examples)), of_replies], 1)
    weighing = LogisticRegression().fit(signs, checked.labels)
    log.debug("rumor: root and replies weigh %s", weighing.coef_)
    line.weight.data.mul_(weighing.coef_[0, 1])
    line.bias.data.fill_(weighing.intercept_[0])
    fit_binary(head.root, features, Taught.of(train + dev), parts, _RUMOR_TRAITS)
    rescale(head.root, weighing.coef_[0, 0], 0)


def train_heads(features: Features, syllabus: Syllabus) -> None:
    torch.manual_seed(0)
    data, parts, folder = syllabus.data, syllabus.recipe.parts, features.models.folder
    heads = Heads(folder.vector_size, features.models.lexicon)
    fit_stance(heads.stance, features, syllabus.stance(), stance.gold(data, "dev"), parts)
    fit_rumor(heads.rumor, heads.stance, features, data, parts)
    fit_binary(heads.abuse, features, syllabus.abuse(), parts)
    calibrate(heads.abuse, features, abuse.offensive(data, "dev"))
    fit_binary(heads.checkable, features, syllabus.checkable(), parts)
    adapters.save(heads, folder.heads)
