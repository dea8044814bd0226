"""The posts most worth labelling for a target."""

import numpy as np

from rumorwatch_models.adaptation.rows import Rows
from rumorwatch_models.adaptation.shift import Shift, shifted
from rumorwatch_models.arrays import Array, softmax

LENGTH = 100
# Some sure posts belong in it too. They show whether a moderator's labels make sense.
_FLOOR = 0.3


def worth_labelling(stream: Rows, shift: Shift | None, labelled: Array) -> list[int]:
    """In order. Each is in doubt, and stands for the most doubt that no label yet stands for.

    `labelled` says which of the stream's rows have a label.
    """
    best = np.sort(softmax(shifted(shift, stream)), 1)
    doubt, meanings = 1 + _FLOOR - best[:, -1] + best[:, -2], stream.meanings
    likeness = (meanings @ meanings.T).clip(0) ** 3
    covered, free = likeness[labelled].max(0, initial=0), ~labelled
    chosen = []
    for _ in range(min(LENGTH, free.sum())):
        gains = (likeness - covered).clip(0) @ doubt * doubt
        chosen.append(row := int(np.where(free, gains, -1).argmax()))
        covered, free[row] = np.maximum(covered, likeness[row]), False
    return chosen
