"""A post's vector: its meaning, which has unit length, and then its traits."""

import numpy as np

from rumorwatch_models.arrays import Array

TRAITS = 128
# An index needs one size, so the meaning of a larger or smaller backbone is cut or padded.
INDEXED = 384


def meanings(vectors: Array) -> Array:
    """(texts, INDEXED), in half precision as stored. Also of a sum of vectors."""
    kept = vectors[:, :-TRAITS][:, :INDEXED].astype(np.float32)
    unit = kept / np.linalg.norm(kept, axis=1, keepdims=True)
    return np.pad(unit, ((0, 0), (0, INDEXED - unit.shape[1]))).astype(np.float16)
