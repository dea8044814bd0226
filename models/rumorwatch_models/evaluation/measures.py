"""The measures, the usual baseline, and the table that holds them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.pipeline import Pipeline, make_pipeline

from rumorwatch_models.arrays import Array
from rumorwatch_models.sets.targets import AGAINST, FAVOR
from rumorwatch_models.text import words

SERVED = "served"
BASELINE = "TF-IDF and logistic regression"
Labels = Sequence[int] | Array


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    # A model's figures, by its name. Scores are in percent, and other measures are fractions.
    rows: dict[str, list[float]] = field(default_factory=dict)
    fractions: Sequence[str] = ()
    # Whether the scores lie so close that they need a second decimal.
    precise: bool = False


def macro_f1(gold: Labels, guesses: Labels) -> float:
    return 100 * float(f1_score(gold, guesses, average="macro"))


def f_avg(gold: Labels, guesses: Labels) -> float:
    """SemEval's measure: the mean F1 of favor and against."""
    return 100 * float(
        f1_score(gold, guesses, labels=[FAVOR, AGAINST], average="macro", zero_division=0)
    )


def accuracy(gold: Labels, guesses: Labels) -> float:
    return 100 * float(np.mean(np.equal(gold, guesses)))


def calibration_error(gold: Labels, probabilities: Array) -> float:
    """How far the probability is from the share that is true, over ten bins of equal width."""
    bins = np.minimum(probabilities * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, probabilities - np.array(gold))).sum() / len(bins))


def b_cubed(gold: Sequence[str], groups: Sequence[int]) -> tuple[float, float, float]:
    """Precision, recall and F1 of a grouping, averaged over its items."""
    same, together = (np.array(each)[:, None] == np.array(each) for each in (gold, groups))
    both = (same & together).sum(1)
    precision, recall = (100 * float(np.mean(both / each.sum(1))) for each in (together, same))
    return precision, recall, 2 * precision * recall / (precision + recall)


def with_mean(scores: Sequence[float]) -> list[float]:
    return [*scores, float(np.mean(scores))]


def baseline(texts: Sequence[str], labels: Labels) -> Pipeline:
    counts = TfidfVectorizer(
        tokenizer=words, token_pattern=None, ngram_range=(1, 2), min_df=2, sublinear_tf=True
    )
    line = LogisticRegression(class_weight="balanced", max_iter=1_000)
    return make_pipeline(counts, line).fit(texts, labels)
