"""The rules, and which of them fire on a subject."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from rumorwatch.alerts.expressions import Expression, ExpressionError, Sentence
from rumorwatch.alerts.subjects import Sight, Subject

log = logging.getLogger(__name__)

Mode = Literal["live", "shadow", "off"]


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    kind: str
    on: Subject
    when: Expression
    score: Expression
    says: Sentence
    mode: Mode
    is_default: bool
    _faults: set[str] = field(default_factory=set)

    def fire(self, sight: Sight) -> "Hit | None":
        if not self._ask(self.when, sight):
            return None
        return Hit(self, self.weigh(sight), self.says(sight.facts))

    def weigh(self, sight: Sight) -> float:
        """From 0 to 1. It orders the queue, sets the severity, and is what a budget compares."""
        return round(min(1.0, max(0.0, self._ask(self.score, sight))), 4)

    def _ask(self, expression: Expression, sight: Sight) -> bool | float:
        """A rule that divides by zero on one subject must not stop the stream."""
        try:
            return expression(sight.facts)
        except ExpressionError as error:
            # The rest of the message may quote a post.
            if (fault := str(error).partition(":")[0]) not in self._faults:
                self._faults.add(fault)
                log.warning("The rule %s fails on %s %d: %s.", self.name, self.on, sight.ref, fault)
            return False


class Hit(NamedTuple):
    rule: Rule
    score: float
    reason: str


@dataclass(frozen=True)
class Rules:
    by_name: Mapping[str, Rule]
    # Alerts a day, by kind.
    budgets: Mapping[str, int]

    def on(self, subject: Subject) -> list[Rule]:
        return [rule for rule in self.by_name.values() if rule.on == subject and rule.mode != "off"]


def fire(rules: Sequence[Rule], sight: Sight) -> list[Hit]:
    return [hit for rule in rules if (hit := rule.fire(sight))]


def best_of_each_kind(hits: Sequence[Hit]) -> dict[str, Hit]:
    """Of live rules, the highest first. Among equals, the earlier rule speaks."""
    best: dict[str, Hit] = {}
    for hit in sorted(hits, key=lambda hit: -hit.score):
        if hit.rule.mode == "live":
            best.setdefault(hit.rule.kind, hit)
    return best
