"""How much training to do, and which parts of the methods to use."""

from dataclasses import dataclass

# The parts that can be left out. `topics` and `discourse` are θ and π as inputs of classifiers.
PARTS = frozenset({"memory", "discriminator", "graph", "topics", "discourse"})


@dataclass(frozen=True)
class Recipe:
    parts: frozenset[str] = PARTS - {"graph", "topics"}
    # How many replies and other posts the teachers label, and how many examples are written.
    replies: int = 18_000
    posts: int = 20_000
    written: int = 9_000
    teacher_epochs: float = 1
    encoder_steps: int = 2_200
    # Multiplies the examples in each step.
    encoder_batches: int = 1
    encoder_rate: float = 1.5e-3
    # The most claim and evidence pairs that the verifier trains on, and is checked on.
    pairs: int = 8_000
    dev_pairs: int = 1_000
    # About how many pairs of post and target the reader trains on.
    target_pairs: int = 16_000
    pair_batch: int = 16
    pair_rate: float = 3e-4


RECIPES = {
    "shipped": Recipe(),
    "large": Recipe(
        replies=80_000,
        posts=60_000,
        written=18_000,
        teacher_epochs=2,
        encoder_steps=4_000,
        encoder_batches=4,
        pairs=300_000,
        dev_pairs=10_000,
        target_pairs=24_000,
        pair_batch=64,
    ),
}
