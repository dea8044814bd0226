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
from torch.nn.functional import cross_entropy

from rumorwatch_models import adapters
from rumorwatch_models.arrays import Array
from rumorwatch_models.corpora import DataFolder, Example
from rumorwatch_models.encoder.calibration import calibrate
from rumorwatch_models.encoder.network import Encoder
from rumorwatch_models.encoder.tokens import PostTokenizer
from rumorwatch_models.folder import Backbone, ModelFolder
from rumorwatch_models.heads import Calibration, Heads
from rumorwatch_models.labels import STANCES, Place
from rumorwatch_models.topics.lexicon import Lexicon
from rumorwatch_models import post_sets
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

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recipe:
    """Epochs are over the teachers' posts; each step adds a few gold examples of each task."""

    epochs: int = 6
    rate: float = 2e-3
    taught_batch: int = 256
    gold_batch: int = 16
    gold_weight: float = 0.25
    meaning_weight: float = 4.0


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
        parts = filter(len, np.split(rows[order], [len(rows) * 3 // 4]))
        with mixed_precision():
            read = [self.encoder(*padded([self.tokens[row] for row in part])) for part in parts]
        table = torch.cat(read).float()[tensor(np.argsort(order))] * tensor(rows > 0)[:, None]
        found = table[tensor(back)].split([group.size for group in groups])
        return [part.view(*group.shape, -1) for part, group in zip(found, groups, strict=True)]


class _Crowds:
    """The teachers' stances of the replies under each root, to count as a stream would."""

    def __init__(self, examples: list[Example], stances: Array) -> None:
        self._replies: defaultdict[str, list[int]] = defaultdict(list)
        for example, stance in zip(examples, stances.argmax(1), strict=True):
            if example.place != Place.ROOT:
                self._replies[example.root].append(stance)
        self._random = np.random.default_rng(0)

    def tallies(self, roots: list[Example]) -> Tensor:
        """Counts over the first few replies, a random number of them."""
        seen = [self._replies[root.text][: self._random.integers(40)] for root in roots]
        counts = [[replies.count(stance) for stance in range(len(STANCES))] for replies in seen]
        return tensor(counts).float()


def train_posts(
    data: DataFolder, backbone: Backbone, out: ModelFolder, work: Path, recipe: Recipe
) -> None:
    torch.manual_seed(0)
    student = _Student(backbone.fetch(), Lexicon.load(out.lexicon).topics)
    heads, meaning = student.heads, student.encoder.meaning_size
    pupils = teachers.pupil_examples(data)
    soft_stance = teachers.answers(work, "stance")
    soft_abuse, soft_rumor = (tensor(teachers.answers(work, t)[:, 1]) for t in ("abuse", "rumor"))
    taught = student.index(pupils, soft_stance)
    # The untouched backbone's vectors: tuning without them ruins the matching of claims.
    anchors = predict(student.encoder, student.tokens)[:, :meaning]
    crowds = _Crowds(pupils, soft_stance)
    gold = [load(data, "train") for load in (post_sets.stance, post_sets.abuse, post_sets.rumor)]
    stance, abuse, rumor = (student.index(each.examples, each.labels) for each in gold)
    weights = teachers.class_weights(gold[0].labels)

    def loss(batch: tuple[Array, ...]) -> Tensor:
        t, s, a, r = batch
        posts, replies, insults, roots = student.vectors(
            taught.texts[t], stance.texts[s], abuse.texts[a, 0], rumor.texts[r, 0]
        )
        own, no_replies = posts[:, 0], torch.zeros(len(t), len(STANCES), device=DEVICE)
        tallies = crowds.tallies([gold[2].examples[index] for index in r])
        from_teachers = (
            cross_entropy(heads.stance(posts, taught.places[t]), taught.targets[t])
            + binary_loss(heads.abuse(own), soft_abuse[t])
            + binary_loss(heads.rumor(own, no_replies), soft_rumor[t])
        )
        from_gold = (
            cross_entropy(heads.stance(replies, stance.places[s]), stance.targets[s], weights)
            + binary_loss(heads.abuse(insults), abuse.targets[a].float())
            + binary_loss(heads.rumor(roots, tallies), rumor.targets[r].float())
        )
        drift = (1 - (own[:, :meaning] * anchors[taught.texts[t, 0]]).sum(-1)).mean()
        return from_teachers + recipe.gold_weight * from_gold + recipe.meaning_weight * drift

    stream = zip(
        batches([1] * len(pupils), recipe.taught_batch),
        *(batches([1] * len(each.labels), recipe.gold_batch) for each in gold),
        strict=True,
    )
    steps = recipe.epochs * math.ceil(len(pupils) / recipe.taught_batch)
    optimise(student, loss, stream, steps, recipe.rate, work / "posts.pt")

    _fit_on_dev(student, data, crowds)
    sample = np.random.default_rng(0).choice(taught.texts[:, 0], 512)
    calibrate(student.encoder, *padded([student.tokens[row] for row in sample]))
    adapters.save(student.encoder, out.encoder, backbone.metadata())
    adapters.save(heads, out.heads)


@torch.no_grad()
def _fit_on_dev(student: _Student, data: DataFolder, crowds: _Crowds) -> None:
    """Sets the stance priors and the two calibrations."""
    dev = [load(data, "dev") for load in (post_sets.stance, post_sets.abuse, post_sets.rumor)]
    stance, abuse, rumor = (student.index(each.examples, each.labels) for each in dev)
    heads = student.heads
    replies, insults, roots = student.vectors(stance.texts, abuse.texts[:, 0], rumor.texts[:, 0])

    logits = heads.stance(replies, stance.places)

    def score(prior: tuple[float, ...]) -> float:
        guesses = (logits + tensor(prior)).argmax(-1).tolist()
        return float(f1_score(dev[0].labels, guesses, average="macro"))

    # A coarse grid: the dev set is too small to support a fine one.
    shifts = (0.0, 0.4, -0.4, 0.8)
    prior = max(product(shifts, shifts, shifts, [0.0]), key=score)
    log.info("stance: dev macro-F1 %.3f, %.3f with priors %s", score((0.0,)), score(prior), prior)
    heads.stance.prior.copy_(tensor(prior))
    _fit_calibration("abuse", heads.abuse_calibration, heads.abuse(insults), dev[1].labels)
    rumor_logits = heads.rumor(roots, crowds.tallies(dev[2].examples))
    _fit_calibration("rumor", heads.rumor_calibration, rumor_logits, dev[2].labels)


def _fit_calibration(name: str, calibration: Calibration, logits: Tensor, labels: list[int]) -> None:
    inputs = logits.cpu().numpy()[:, None]
    line = LogisticRegression().fit(inputs, labels)
    calibration.line.copy_(tensor([line.coef_.item(), line.intercept_.item()]))
    log.info("%s: dev macro-F1 %.3f", name, f1_score(labels, line.predict(inputs), average="macro"))
