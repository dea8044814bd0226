"""Puts what has changed before the rules, and keeps each case in step with its subject."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from rumorwatch.alerts import cases as policy
from rumorwatch.alerts.cases import DISMISSED, Alert, Case
from rumorwatch.alerts.rules import Hit, Rules, best_of_each_kind, fire
from rumorwatch.alerts.subjects import Sight, Subject
from rumorwatch.store import alerts as alert_rows
from rumorwatch.store import audit, decisions, facts, outbox
from rumorwatch.store import cases as case_rows
from rumorwatch.store import claims as claim_rows
from rumorwatch.store.database import Connection


class Touch(NamedTuple):
    """What the posts of a batch have done to one subject."""

    at: datetime
    live: bool
    edited: bool

    def __or__(self, other: "Touch") -> "Touch":
        return Touch(max(self.at, other.at), self.live or other.live, self.edited or other.edited)


@dataclass
class Changes:
    """By their numbers. With no `Touch`, a subject is looked at again as it stands."""

    posts: dict[int, Touch | None] = field(default_factory=dict)
    conversations: dict[int, Touch | None] = field(default_factory=dict)
    claims: dict[int, Touch | None] = field(default_factory=dict)
    # The posts that have joined or left a claim, changed sides, or become hostile.
    moved: set[int] = field(default_factory=set)
    edited: set[int] = field(default_factory=set)
    # Whether any post was erased. A decision goes on covering it.
    erases: bool = False
    # Whether a decision goes on covering a post that is no longer its case's.
    keeps_decisions: bool = False


@dataclass(frozen=True)
class Alerter:
    rules: Callable[[], Rules]
    # Whether alerts also go to the outbox.
    publish: bool = True

    def review(self, db: Connection, changes: Changes) -> list[Alert]:
        """Returns the new alerts. It may take the claims' lock, so it ends its transaction."""
        review = _Review(db, self.rules(), self.publish)
        review.look_at("claim", changes.claims)
        review.look_at("conversation", changes.conversations)
        review.look_at("post", changes.posts)
        if review.cases and changes.moved:
            if not changes.keeps_decisions:
                decisions.withdraw(db, changes.moved, changes.edited)
            decisions.inherit(db, changes.moved)
            case_rows.index_sources(db, review.cases, changes.moved)
        if review.cases and changes.erases:
            case_rows.index_sources(db, review.cases)
            for case in case_rows.close_deleted(db, review.cases):
                audit.record(db, audit.SYSTEM, "case.closed", case, why="Its posts are deleted.")
        return review.raised

    def review_claims(self, db: Connection, claims: Iterable[int]) -> None:
        self.review(db, Changes(claims=dict.fromkeys(claims)))

    def review_targets(self, db: Connection, changed: Sequence[tuple[int, datetime]]) -> None:
        review = _Review(db, self.rules(), self.publish)
        # One at a time, since each may open or lengthen the surge that the next belongs to.
        for sight in facts.of_targets(db, changed):
            review.consider([sight], known=())


class _Review:
    def __init__(self, db: Connection, rules: Rules, publish: bool) -> None:
        self._db, self._rules, self._publish = db, rules, publish
        self.raised: list[Alert] = []
        # Those that were looked at. With any, the claims' lock is held.
        self.cases: list[int] = []
        self._events: list[tuple[str, Alert, bool, bool]] = []

    def look_at(self, subject: Subject, touched: Mapping[int, Touch | None]) -> None:
        known = case_rows.having(self._db, subject, touched)
        sights = facts.current(self._db, subject, touched if self._rules.on(subject) else known)
        for sight in sights:
            if touch := touched[sight.ref]:
                sight.at, sight.live, sight.edited = touch
        if sights:
            self.consider(sights, known)

    def consider(self, sights: Sequence[Sight], known: Collection[int]) -> None:
        db, subject = self._db, sights[0].subject
        rules = self._rules.on(subject)
        fired = [(sight, fire(rules, sight)) for sight in sights]
        if not (fired := [(sight, hits) for sight, hits in fired if hits or sight.ref in known]):
            return
        claim_rows.lock(db)
        alert_rows.save_shadows(
            db, [(sight, hit) for sight, hits in fired for hit in hits if hit.rule.mode == "shadow"]
        )
        held: dict[int, list[Case]] = {}
        for each in case_rows.find(db, subject, {sight.ref for sight, _ in fired}):
            held.setdefault(each.ref, []).append(each)
        cases = []
        # Where the budget is short, the highest of a batch get what is left of it.
        fired.sort(key=lambda pair: -max((hit.score for hit in pair[1]), default=0))
        for sight, every in fired:
            hits = best_of_each_kind(every)
            case = next((each for each in held.get(sight.ref, ()) if each.spans(sight.at)), None)
            if (case := case or self._open(sight, hits)) and not case.merged_into:
                self._update(case, sight, hits)
                cases.append((case, sight))
        if cases:
            alert_rows.save(db, [alert for case, _ in cases for alert in case.alerts.values()])
            case_rows.save(db, cases)
            self.cases += [case.id for case, _ in cases]
            self._send()

    def _open(self, sight: Sight, hits: Mapping[str, Hit]) -> Case | None:
        db, budgets = self._db, self._rules.budgets
        if not hits or self._is_part_of_pile_on(sight, hits):
            return None
        parts = case_rows.undecided_within(db, sight.ref) if sight.subject == "conversation" else []
        parts = [part for part in parts if part.alerts and part.alerts.keys() <= hits.keys()]
        # A case that takes others in makes the queue no longer.
        if not parts and not any(
            policy.within_budget(hit.score, alert_rows.scores_near(db, k, sight.at), budgets[k])
            for k, hit in hits.items()
        ):
            return None
        case = case_rows.create(db, sight)
        for part in parts:
            case_rows.absorb(db, case, part)
            if part.taken_by:
                case_rows.assign(db, case.id, part.taken_by)
        return case_rows.load(db, [case.id])[0] if parts else case

    def _is_part_of_pile_on(self, post: Sight, hits: Mapping[str, Hit]) -> bool:
        """A dismissal does not hide a post that is worse than any of those it was about."""
        for case in case_rows.find(self._db, "conversation", [post.within] if post.within else []):
            if hits.keys() <= case.alerts.keys() and (case.decision or case.status != "closed"):
                dismissed = case.status == "closed" and case.decision == DISMISSED
                worst = decisions.worst_judged(self._db, case.id) if dismissed else 1
                return float(post.facts["post.hostility"]) <= worst
        return False

    def _update(self, case: Case, sight: Sight, hits: Mapping[str, Hit]) -> None:
        db, new = self._db, [hit for kind, hit in hits.items() if kind not in case.alerts]
        if why := policy.why_reopen(case, sight, bool(hits)):
            case_rows.reopen(db, case, why)
            audit.record(db, audit.SYSTEM, "case.reopened", case.id, why=why)
        elif policy.needs_another_look(case, sight) or (new and case.alerts):
            case_rows.outdate(db, [case.id])
        events = dict.fromkeys(policy.follow(case, sight, hits, self._rules), "escalated")
        for hit in new:
            self.raised.append(alert := alert_rows.create(db, case.id, hit, sight))
            case.alerts[alert.kind], events[alert.kind] = alert, "raised"
        if case.status == "closed":
            return
        if why and case.alerts:
            events[max(case.alerts.values(), key=lambda a: (a.holds, a.score)).kind] = "reopened"
        # Evidence against a decision is news, however old the posts are.
        live = sight.live or bool(why and case.new_verdicts)
        for kind, alert in case.alerts.items():
            # An alert of an old file is raised to the pagers once a live post joins it.
            if kind in events or (live and alert.holds and not alert.paged):
                self._events.append((events.get(kind, "raised"), alert, kind in events, live))
                alert.paged, alert.told_reach = alert.paged or live, case.reach

    def _send(self) -> None:
        for event, alert, is_news, live in self._events if self._publish else ():
            about = alert_rows.describe(self._db, alert.id)
            message = outbox.message(f"alert.{event}", **about, replayed=not live)
            if is_news:
                outbox.add_for_kafka(self._db, message)
            if live:
                outbox.add_for_pagers(self._db, message)
        self._events = []
