"""How much training to do."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    # How many teachers vote on each task; with none, the encoder learns from gold labels alone.
    teachers: dict[str, int]
    # Each step of the encoder takes `gold_batch` examples of each task, and unlabelled posts.
    gold_epochs: int
    gold_batch: int
    unlabelled_batch: int
    rate: float
    gold_weight: float
    meaning_weight: float
    # The most claim and evidence pairs that the verifier trains on, and is checked on.
    pairs: int
    dev_pairs: int
    pair_batch: int
    pair_rate: float


RECIPES = {
    "shipped": Recipe(
        teachers={},
        gold_epochs=4,
        gold_batch=20,
        unlabelled_batch=12,
        rate=1.5e-3,
        gold_weight=1.0,
        meaning_weight=4.0,
        pairs=8_000,
        dev_pairs=1_000,
        pair_batch=16,
        pair_rate=3e-4,
    ),
    "distilled": Recipe(
        teachers={"stance": 4, "abuse": 1, "rumor": 1},
        gold_epochs=10,
        gold_batch=16,
        unlabelled_batch=256,
        rate=2e-3,
        gold_weight=0.25,
        meaning_weight=4.0,
        pairs=300_000,
        dev_pairs=10_000,
        pair_batch=128,
        pair_rate=6e-4,
    ),
}
