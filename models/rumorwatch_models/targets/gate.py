"""Which posts are about a target, from a vector that each target needs only once."""

from collections.abc import Sequence

import numpy as np

from rumorwatch_models.arrays import Array
from rumorwatch_models.targets.names import mention, searchable


def about(texts: Sequence[str], vectors: Array, targets: Sequence[str], probes: Array) -> Array:
    """Whether each post names each target, or lies on its probe's side; (posts, targets).

    A probe is a row of weights for a post's vector, and then a bias.
    """
    near = vectors.astype(np.float64) @ probes[:, :-1].T + probes[:, -1] > 0
    folded = list(map(searchable, texts))
    for column, target in enumerate(targets):
        near[:, column] |= np.fromiter(map(bool, map(mention(target).search, folded)), bool)
    near[[not text.strip() for text in texts]] = False
    return np.asarray(near)
