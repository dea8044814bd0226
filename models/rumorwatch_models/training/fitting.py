"""The small parts of the heads that are fitted once the encoder is trained."""

import logging
from collections import defaultdict
from itertools import product

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from torch import Tensor, nn
from torch.nn.functional import one_hot

from rumorwatch_models import post_sets
from rumorwatch_models.corpora import DataFolder
from rumorwatch_models.labels import STANCES
from rumorwatch_models.training import teachers
from rumorwatch_models.training.loop import (
    tensor,
)
from rumorwatch_models.training.student import Student

log = logging.getLogger(__name__)


@torch.no_grad()
def fit_final_layers(student: Student, data: DataFolder) -> None:
    _fit_lexical_stance(student, data)
    _fit_stance_priors(student, data)
    _fit_abuse(student, data)
    _fit_rumor(student, data)


def _fit_lexical_stance(student: Student, data: DataFolder) -> None:
    train, head = post_sets.stance(data, "train"), student.heads.stance
    ids, values = head.lexical_features(*student.plain(train.examples))
    table = values.new_zeros(len(ids), head.lexical.num_embeddings).scatter_add(1, ids, values)
    weights = dict(enumerate(teachers.class_weights(train.labels).tolist()))
    line = LogisticRegression(C=3, class_weight=weights, fit_intercept=False, max_iter=500)
    head.lexical.weight.copy_(tensor(line.fit(table.cpu().numpy(), train.labels).coef_.T))


def _fit_stance_priors(student: Student, data: DataFolder) -> None:
    dev = post_sets.stance(data, "dev")
    logits = student.heads.stance(*student.read(dev.examples))

    def score(prior: tuple[float, ...]) -> float:
        guesses = (logits + tensor(prior)).argmax(-1).tolist()
        return float(f1_score(dev.labels, guesses, average="macro"))

    # A coarse grid: the dev set is too small to support a fine one.
    shifts = (0.0, 0.4, -0.4, 0.8)
    prior = max(product(shifts, shifts, shifts, [0.0]), key=score)
    log.info("stance: dev macro-F1 %.3f, %.3f with priors %s", score((0.0,)), score(prior), prior)
    student.heads.stance.prior.copy_(tensor(prior))


def _fit_abuse(student: Student, data: DataFolder) -> None:
    dev = post_sets.abuse(data, "dev")
    logits = student.heads.abuse(student.read(dev.examples)[0][:, 0])
    _fit_line("abuse", student.heads.abuse_calibration, logits[:, None], dev.labels)


def _fit_rumor(student: Student, data: DataFolder) -> None:
    """Each root is seen with its first few replies, a random number of them, as in a stream."""
    dev, random = post_sets.rumor(data, "dev"), np.random.default_rng(0)
    threads = defaultdict(list)
    for example in post_sets.conversations(data):
        threads[example.root].append(example)
    seen = [threads[root.text][: random.integers(40)] if root.text else [] for root in dev.examples]
    stances = student.heads.stance(*student.read([reply for some in seen for reply in some]))
    counted = one_hot(stances.argmax(-1), len(STANCES)).split(list(map(len, seen)))
    tallies = torch.stack([replies.sum(0) for replies in counted])
    signs = student.heads.rumor.signs(student.read(dev.examples)[0][:, 0], tallies)
    _fit_line("rumor", student.heads.rumor.weigh, signs, dev.labels)


def _fit_line(name: str, layer: nn.Linear, inputs: Tensor, labels: list[int]) -> None:
    line = LogisticRegression().fit(inputs.cpu().numpy(), labels)
    layer.weight.copy_(tensor(line.coef_))
    layer.bias.copy_(tensor(line.intercept_))
    score = f1_score(labels, line.predict(inputs.cpu().numpy()), average="macro")
    log.info("%s: dev macro-F1 %.3f, weights %s", name, score, line.coef_.round(2))
