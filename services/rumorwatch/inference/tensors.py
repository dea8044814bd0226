"""Arrays as Triton carries them: text as bytes, and never fewer than two axes."""

import numpy as np

from rumorwatch.inference.signatures import Tensors
from rumorwatch_models.arrays import Array

_TYPES = {"FP16": np.float16, "FP32": np.float32, "INT64": np.int64}
_encode, _decode = (np.vectorize(code, [object]) for code in (str.encode, bytes.decode))


def to_wire(tensors: Tensors, name: str, values: Array) -> Array:
    kind, shape = tensors[name]
    wire: Array = _encode(values) if kind == "STRING" else values.astype(_TYPES[kind], copy=False)
    return np.ascontiguousarray(wire if shape else wire[:, None])


def from_wire(tensors: Tensors, name: str, wire: Array) -> Array:
    kind, shape = tensors[name]
    values: Array = _decode(wire) if kind == "STRING" else wire
    return values if shape else values[:, 0]


def blank_row(tensors: Tensors, vector_size: int) -> list[Array]:
    """One item of empty text and zeros for each tensor."""
    blanks = []
    for kind, shape in tensors.values():
        sizes = [1, *(vector_size if size < 0 else size for size in shape)]
        blanks.append(
            np.full(sizes, "", object) if kind == "STRING" else np.zeros(sizes, _TYPES[kind])
        )
    return blanks
