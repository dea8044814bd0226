"""What rules would have raised, given each subject as it stood after each of its posts."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from rumorwatch.alerts.cases import BUDGET_WINDOW, SURGE_GAP, within_budget
from rumorwatch.alerts.rules import Hit, Rule, Rules, fire
from rumorwatch.alerts.subjects import Sight, Subject


class Firing(NamedTuple):
    at: datetime
    subject: Subject
    ref: int
    # Counts a target's surges.
    episode: int
    hit: Hit
    text: str

    @property
    def key(self) -> tuple[object, ...]:
        """There is one alert for each."""
        return self.subject, self.ref, self.episode, self.hit.rule.kind


def firings(rules: Sequence[Rule], history: Iterable[Sight]) -> Iterator[Firing]:
    """Each first hit, and each later one that scores higher, which a budget might then let in."""
    last: Sight | None = None
    best, episode = dict[str, float](), 0
    for sight in history:
        if not (hits := fire(rules, sight)):
            continue
        is_new = not last or last.ref != sight.ref
        if is_new or (last and sight.subject == "target" and sight.at - last.at > SURGE_GAP):
            best, episode = {}, episode + 1
        last = sight
        for hit in sorted(hits, key=lambda hit: -hit.score):
            if hit.score > best.get(hit.rule.kind, -1):
                best[hit.rule.kind] = hit.score
                yield Firing(sight.at, sight.subject, sight.ref, episode, hit, sight.text[:200])


def admit(rules: Rules, found: Iterable[Firing]) -> tuple[list[Firing], int]:
    """The alerts in time order, and how many more the budgets would have held back."""
    raised: dict[object, Firing] = {}
    times, keys = defaultdict[str, list[datetime]](list), defaultdict[str, list[object]](list)
    scores: dict[object, float] = {}
    for firing in sorted(found, key=lambda firing: firing.at):
        kind, key = firing.hit.rule.kind, firing.key
        scores[key] = firing.hit.score
        if key not in raised:
            day = keys[kind][bisect_right(times[kind], firing.at - BUDGET_WINDOW) :]
            if within_budget(firing.hit.score, [scores[k] for k in day], rules.budgets[kind]):
                raised[key] = firing
                times[kind].append(firing.at)
                keys[kind].append(key)
    return list(raised.values()), len(scores) - len(raised)
