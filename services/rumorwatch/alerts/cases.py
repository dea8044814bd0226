"""A case and its alerts: when one is let in, when it escalates, and when a decision reopens."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal, get_args

from rumorwatch.alerts.rules import Hit, Rules
from rumorwatch.alerts.subjects import Sight, Subject

Severity = Literal["low", "medium", "high", "critical"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
Decision = Literal["false", "misleading", "true", "abusive", "harmless", "investigating"]
DISMISSED: Decision = "harmless"

BUDGET_WINDOW = timedelta(hours=24)
# Hits on a target that are closer than this are one surge.
SURGE_GAP = timedelta(hours=6)
_GROWTH = 10
# The score at which each severity after the first begins.
_STEPS = (0.3, 0.45, 0.7)
# The verdicts of new evidence that reopen each decision.
_CONTRARY = {
    "false": {"supports"},
    "misleading": {"supports"},
    "true": {"refutes"},
    "abusive": {"refutes"},
    "harmless": {"refutes", "not_enough_info"},
}


@dataclass(slots=True)
class Alert:
    id: int
    case_id: int
    kind: str
    rule: str
    reason: str
    score: float
    severity: Severity
    holds: bool
    paged: bool
    told_reach: int


@dataclass(slots=True)
class Case:
    id: int
    subject: Subject
    ref: int
    began_at: datetime
    last_at: datetime
    status: str
    decision: str | None
    taken_by: str | None
    version: int
    size: int
    reach: int
    seen_size: int
    seen_reach: int
    merged_into: int | None
    # Of the evidence that was found after the decision.
    new_verdicts: list[str]
    alerts: dict[str, Alert] = field(default_factory=dict)

    def spans(self, at: datetime) -> bool:
        """Whether it is its subject's case for that time. Only a target has several."""
        return (
            self.subject != "target" or self.began_at - SURGE_GAP <= at <= self.last_at + SURGE_GAP
        )


def severity_of(score: float) -> Severity:
    return SEVERITIES[sum(score >= step for step in _STEPS)]


def within_budget(score: float, earlier: Sequence[float], budget: int) -> bool:
    """`earlier` holds the scores of that day's alerts of the kind.

    Past the budget, an alert must outscore half as many as the budget. That rank halves with each
    further eighth of the budget, down to a twentieth, so a firehose raises about twice the budget.
    """
    if (over := len(earlier) - budget) < 0:
        return True
    rank = math.ceil(max(budget / 2 * 0.5 ** (8 * over / budget), budget / 20))
    return score > sorted(earlier, reverse=True)[rank - 1]


def follow(case: Case, sight: Sight, hits: Mapping[str, Hit], rules: Rules) -> list[str]:
    """Brings a case and its alerts up to date, and returns the kinds that escalate.

    A severity never falls, and a surge is remembered by its peak.
    """
    is_surge, escalated = case.subject == "target", []
    case.began_at, case.last_at = min(case.began_at, sight.at), max(case.last_at, sight.at)
    if not is_surge or sight.size > case.size:
        case.size, case.reach = sight.size, sight.reach
    for kind, alert in case.alerts.items():
        if (hit := hits.get(kind)) and (not is_surge or hit.score >= alert.score):
            severity = max(alert.severity, severity_of(hit.score), key=SEVERITIES.index)
            # Below ten, a post's first few replies would count as growth.
            if severity != alert.severity or case.reach >= _GROWTH * max(alert.told_reach, _GROWTH):
                escalated.append(kind)
            alert.rule, alert.reason, alert.score = hit.rule.name, hit.reason, hit.score
            alert.severity, alert.holds = severity, True
        elif not hit and not is_surge:
            rule, alert.holds = rules.by_name.get(alert.rule), False
            if rule and rule.on == case.subject:
                alert.score = min(alert.score, rule.weigh(sight))
    return escalated


def needs_another_look(case: Case, sight: Sight) -> bool:
    """Before a decision. A claim's further posts do not: they inherit it, and are marked so."""
    return sight.edited or (case.subject == "conversation" and sight.size > case.size)


def why_reopen(case: Case, sight: Sight, fires: bool) -> str | None:
    if case.status != "closed":
        return None
    if not case.decision:  # Its posts were deleted.
        return (
            "There are new abusive posts."
            if fires and sight.size and case.subject == "conversation"
            else None
        )
    if _CONTRARY[case.decision].intersection(case.new_verdicts):
        return "New evidence is at odds with the decision."
    if not fires:
        return None
    dismissed = case.decision == DISMISSED
    # An upheld decision on a claim goes on to cover edited and later posts by itself.
    if sight.edited and (dismissed or case.subject != "claim"):
        return "The text was edited."
    grew = sight.size >= _GROWTH * max(case.seen_size, 1)
    if dismissed and (grew or sight.reach >= _GROWTH * max(case.seen_reach, 1)):
        return "It has spread tenfold since it was dismissed."
    if not dismissed and case.subject == "conversation" and sight.size > case.seen_size:
        return "More abusive posts have come since the decision."
    return None
