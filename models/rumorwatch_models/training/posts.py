"""Training the encoder and its heads together, on gold labels and the teachers' answers."""

import logging
import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as binary_loss
from torch.nn.functional import cross_entropy, one_hot
from torch.nn.utils import parametrize

from rumorwatch_models import adapters, post_sets
from rumorwatch_models.arrays import Array
from rumorwatch_models.corpora import DataFolder, Example
from rumorwatch_models.encoder.calibration import calibrate
from rumorwatch_models.encoder.network import Encoder
from rumorwatch_models.encoder.tokens import PostTokenizer
from rumorwatch_models.folder import Backbone, ModelFolder
from rumorwatch_models.heads import Heads
from rumorwatch_models.labels import STANCES
from rumorwatch_models.topics.lexicon import Lexicon
from rumorwatch_models.training import teachers
from rumorwatch_models.training.loop import (
    DEVICE,
    batches,
    mixed_precision,
    optimise,
    padded,
    predict,
    tensor,
)
from rumorwatch_models.training.recipes import Recipe

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Set:
    """Examples as rows of the text table: post, parent and root, (examples, 3)."""

    texts: Array
    places: Tensor
    targets: Tensor


class _Student(nn.Module):
    def __init__(self, backbone: Path, topics: list[str]) -> None:
        super().__init__()
        self.encoder = Encoder(backbone).to(DEVICE).eval()
        self.heads = Heads(self.encoder.size, len(topics)).to(DEVICE)
        self._tokenizer = PostTokenizer(backbone)
        # The text table. Row 0 stands for no post, and its vector is zero.
        self._rows = {"": 0}
        self.tokens = self._tokenizer([""])
        named = predict(self.encoder, self._tokenizer(topics))
        self.heads.stance.memory.memory.data.copy_(named[:, : self.encoder.meaning_size])

    def index(self, examples: list[Example], targets: object) -> _Set:
        new = list({text: None for e in examples for text in e.texts if text not in self._rows})
        self._rows.update(zip(new, range(len(self._rows), len(self._rows) + len(new)), strict=True))
        self.tokens += self._tokenizer(new)
        texts = np.array([[self._rows[text] for text in e.texts] for e in examples])
        return _Set(texts, tensor([e.place for e in examples]), tensor(targets))

    def vectors(self, *groups: Array) -> list[Tensor]:
        """The vectors of each array of text rows. A text is read once however often it appears."""
        rows, back = np.unique(np.concatenate([g.ravel() for g in groups]), return_inverse=True)
        order = np.argsort([len(self.tokens[row]) for row in rows])
        # Most posts are short; the few long ones are padded apart from them.
        cuts = [0.75] if DEVICE.type == "cuda" else [0.35, 0.65, 0.85]
        parts = filter(len, np.split(rows[order], [int(len(rows) * cut) for cut in cuts]))
        with mixed_precision(), parametrize.cached():
            read = [self.encoder(*padded([self.tokens[row] for row in part])) for part in parts]
        table = torch.cat(read).float()[tensor(np.argsort(order))] * tensor(rows > 0)[:, None]
        found = table[tensor(back)].split([group.size for group in groups])
        return [part.view(*group.shape, -1) for part, group in zip(found, groups, strict=True)]

    def read(self, examples: list[Example]) -> tuple[Tensor, Tensor]:
        """The vectors (examples, 3, size) and places of any number of examples."""
        found = self.index(examples, [])
        parts = np.array_split(found.texts, math.ceil(len(examples) / 128))
        return torch.cat([self.vectors(part)[0] for part in parts]), found.places


def train_posts(
    data: DataFolder, backbone: Backbone, out: ModelFolder, work: Path, recipe: Recipe
) -> None:
    torch.manual_seed(0)
    student = _Student(backbone.fetch(), Lexicon.load(out.lexicon).topics)
    heads, meaning = student.heads, student.encoder.meaning_size
    gold = [load(data, "train") for load in (post_sets.stance, post_sets.abuse, post_sets.rumor)]
    stance, abuse, rumor = (student.index(each.examples, each.labels) for each in gold)
    weights = teachers.class_weights(gold[0].labels)
    steps = recipe.gold_epochs * math.ceil(len(gold[0].labels) / recipe.gold_batch)

    pupils = teachers.pupil_examples(data)
    chosen = np.random.default_rng(0).permutation(len(pupils))[: steps * recipe.unlabelled_batch]
    unlabelled = student.index([pupils[index] for index in chosen], [])
    taught = {
        task: tensor(teachers.answers(work, task, seeds)[chosen])
        for task, seeds in recipe.teachers.items()
    }
    # The untouched backbone's vectors: tuning without them ruins the matching of claims.
    anchors = predict(student.encoder, [student.tokens[row] for row in unlabelled.texts[:, 0]])

    def loss(batch: tuple[Array, ...]) -> Tensor:
        u, s, a, r = batch
        posts, replies, insults, roots = student.vectors(
            unlabelled.texts[u, : 3 if taught else 1],
            stance.texts[s],
            abuse.texts[a, 0],
            rumor.texts[r, 0],
        )
        drift = 1 - (posts[:, 0] * anchors[u])[:, :meaning].sum(-1).mean()
        total: Tensor = recipe.meaning_weight * drift + recipe.gold_weight * (
            cross_entropy(heads.stance(replies, stance.places[s]), stance.targets[s], weights)
            + binary_loss(heads.abuse(insults), abuse.targets[a].float())
            + binary_loss(heads.rumor.root(roots), rumor.targets[r].float())
        )
        if taught:
            total = total + (
                cross_entropy(heads.stance(posts, unlabelled.places[u]), taught["stance"][u])
                + binary_loss(heads.abuse(posts[:, 0]), taught["abuse"][u, 1])
                + binary_loss(heads.rumor.root(posts[:, 0]), taught["rumor"][u, 1])
            )
        return total

    stream = zip(
        batches([1] * len(chosen), recipe.unlabelled_batch),
        *(batches([1] * len(each.labels), recipe.gold_batch) for each in gold),
        strict=True,
    )
    optimise(student, loss, stream, steps, recipe.rate, work / "posts.pt")

    with torch.no_grad():
        _fit_stance_priors(student, data)
        _fit_abuse(student, data)
        _fit_rumor(student, data)
    calibrate(student.encoder, *padded([student.tokens[row] for row in unlabelled.texts[:256, 0]]))
    adapters.save(student.encoder, out.encoder, backbone.metadata())
    adapters.save(heads, out.heads)


def _fit_stance_priors(student: _Student, data: DataFolder) -> None:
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


def _fit_abuse(student: _Student, data: DataFolder) -> None:
    dev = post_sets.abuse(data, "dev")
    logits = student.heads.abuse(student.read(dev.examples)[0][:, 0])
    _fit_line("abuse", student.heads.abuse_calibration, logits[:, None], dev.labels)


def _fit_rumor(student: _Student, data: DataFolder) -> None:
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
