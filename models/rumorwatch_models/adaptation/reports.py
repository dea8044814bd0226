"""What a round has to say of one subject."""

from dataclasses import dataclass, field
from typing import Literal

# How a source was used. `own` labels are on the subject itself, and a source is `set aside` if
# the candidate passed its tests only without it.
Use = Literal["chosen", "too far", "own", "contrary", "set aside"]


@dataclass
class Source:
    name: str
    rows: int
    distance: float | None
    use: Use
    wasserstein: float | None = None
    weight: float | None = None


@dataclass
class Score:
    """Of the active model and the candidate, in percent."""

    test: str
    rows: int
    active: float
    candidate: float
    passed: bool


@dataclass
class Report:
    subject: str
    why: str = ""
    posts: int = 0
    branch: str | None = None
    sources: list[Source] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    passed: bool = False
    note: str = ""
