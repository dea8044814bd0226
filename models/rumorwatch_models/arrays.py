"""Array types, and padding of ragged rows."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Rows = Sequence[Sequence[int]]


def pad(rows: Rows, width: int | None = None) -> tuple[Array, Array]:
    """Ids padded with zeros, and the mask of the real ones; both (rows, width)."""
    lengths = np.fromiter(map(len, rows), np.int64, len(rows))
    mask = np.arange(width or lengths.max(initial=1)) < lengths[:, None]
    ids = np.zeros(mask.shape, np.int64)
    ids[mask] = np.fromiter(chain.from_iterable(rows), np.int64, lengths.sum())
    return ids, mask


def softmax(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    return np.asarray(weights / weights.sum(-1, keepdims=True))


def texts_array(texts: Iterable[str]) -> Array:
    """Strings as they are. NumPy's own string type would pad each to the longest."""
    return np.array(list(texts), object)
