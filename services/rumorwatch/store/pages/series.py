"""Counts over time, in steps that suit their span."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from pydantic import BaseModel, Field

_MOST_STEPS, _FEWEST_STEPS = 60, 12
_MINUTES = (
    1,
    2,
    5,
    10,
    30,
    60,
    120,
    360,
    720,
    1_440,
    10_080,
    43_200,
    525_600,
    5_256_000,
    52_560_000,
)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

# A time, what was counted, and how many.
Count = tuple[datetime, str, float]


class Series(BaseModel):
    start: datetime
    step_minutes: int
    counts: dict[str, list[int]]
    outside: int = Field(description="Those before or after it.")


def bulk_of(counts: Sequence[Count]) -> tuple[datetime, datetime]:
    """The span without its few stragglers: one reply a year late must not flatten the rest."""
    ordered, total = sorted(counts), sum(count for *_, count in counts)
    kept, passed = [], 0.0
    for at, _, count in ordered:
        if passed <= 0.95 * total and (passed := passed + count) >= 0.005 * total:
            kept.append(at)
    return kept[0], kept[-1]


def series(
    counts: Sequence[Count], names: Sequence[str], span: tuple[datetime, datetime], finest: int = 1
) -> Series:
    """A few counts get a few wide steps, or the chart would be a bar code."""
    first, last = span
    steps = min(_MOST_STEPS, max(_FEWEST_STEPS, sum(count for *_, count in counts) // 2))
    fitting = (m for m in _MINUTES if m >= finest and last - first < timedelta(minutes=m * steps))
    step = timedelta(minutes=(minutes := next(fitting)))
    start = first - (first - _EPOCH) % step
    sums = {name: [0.0] * max((last - start) // step + 1, _FEWEST_STEPS) for name in names}
    outside = 0.0
    for at, name, count in counts:
        if name in sums and 0 <= (place := (at - start) // step) < len(sums[name]):
            sums[name][place] += count
        elif name in sums:
            outside += count
    rounded = {name: list(map(round, values)) for name, values in sums.items()}
    return Series(start=start, step_minutes=minutes, counts=rounded, outside=round(outside))
