"""Finding each claim's evidence and verifying it. It waits in Postgres, apart from labelling."""

import threading
from collections.abc import Mapping
from contextlib import AbstractContextManager

from rumorwatch.library.evidence import Evidence
from rumorwatch.library.findings import Finding, Pair, judge, shortlist
from rumorwatch.pipeline.alerting import Alerter
from rumorwatch.pipeline.background import await_queue, in_background
from rumorwatch.pipeline.retries import patiently
from rumorwatch.pipeline.vectors import renew_claims, renew_evidence
from rumorwatch.store import cases as case_rows
from rumorwatch.store import checks, findings, search
from rumorwatch.store import claims as claim_rows
from rumorwatch.store import evidence as evidence_rows
from rumorwatch.store.database import Connection, Database
from rumorwatch_models.claims.grouping import Claim
from rumorwatch_models.claims.matcher import Matcher
from rumorwatch_models.claims.retrieval import Match, floor, rank
from rumorwatch_models.serving.interface import Inference

_CLAIMS_A_LEASE, _EVIDENCE_A_STEP = 24, 32
_POLL_SECONDS = 0.2
_EVERY_CLAIM = 2**63 - 1


def retrieve(
    db: Connection, matcher: Matcher, claim: Claim, encoder: str
) -> list[tuple[Match, Evidence]]:
    cosines = search.for_claim(db, claim.vector, matcher.search_words(claim.text), encoder)
    found = evidence_rows.load(db, cosines)
    candidates = ((number, each.entry, cosines[number]) for number, each in found.items())
    ranked = rank(matcher, claim.text, claim.at or claim.opened_at, claim.probability, candidates)
    return shortlist([(match, found[match.number]) for match in ranked])


class Checker:
    """Any number may run at once, each with a connection of its own, and any may die."""

    def __init__(
        self, database: Database, models: Inference, matcher: Matcher, alerter: Alerter
    ) -> None:
        self._database, self._models, self._matcher = database, models, matcher
        self._alerter = alerter
        self._stopping, self._encoder = threading.Event(), ""

    def step(self, last_claim: int = _EVERY_CLAIM) -> bool:
        """Does a little of the work on claims up to a number, and says whether there was any."""
        return patiently(lambda: self._announce() | self._check(last_claim), self._stopping)

    def _pin(self) -> str:
        if (encoder := self._models.pin().encoder) != self._encoder:
            renew_claims(self._database, self._models, encoder)
            renew_evidence(self._database, self._models, encoder)
            self._encoder = encoder
        return encoder

    def _announce(self) -> bool:
        """Queues the claims that new evidence may bear on.

        A claim that commits later is queued anyway, and its own search then finds the evidence.
        """
        with self._database.transaction() as db:
            if not search.more_new_evidence_than(db, 0):
                return False
        self._pin()
        with self._database.transaction() as db:
            # After a large import, a search for each claim is less work than one for each entry.
            if search.more_new_evidence_than(db, claim_rows.newest(db) // 4):
                taken = search.take_new_evidence(db, None)
                checks.add(db, None)
                return bool(taken)
            new = evidence_rows.load(db, search.take_new_evidence(db, _EVIDENCE_A_STEP))
            checks.add(
                db,
                {
                    claim
                    for claim, text, number, cosine in search.for_evidence(db, list(new))
                    if self._matcher.score(text, new[number].entry, cosine)
                    >= floor(new[number].entry)
                },
            )
        return bool(new)

    def _check(self, last_claim: int) -> bool:
        with self._database.transaction() as db:
            most = _CLAIMS_A_LEASE if search.has_evidence(db) else 2_000
            if not (tickets := checks.lease(db, most, last_claim)):
                return False
            # Asked again: evidence that arrived before the lease may have been announced already.
            is_empty = not search.has_evidence(db)
        if is_empty:
            return self._answer(tickets, {}, {})
        encoder, pairs = self._pin(), {}
        with self._database.transaction() as db:
            known = findings.load(db, tickets)
            claims = claim_rows.load(db, tickets, encoder)
            if claim_rows.texts(db, tickets.keys() - claims.keys()):
                self._encoder = ""  # A worker with another encoder wrote it. The lease runs out.
                return True
            for number, claim in claims.items():
                for match, evidence in retrieve(db, self._matcher, claim, encoder):
                    pairs[number, match.number] = Pair(claim, evidence, match)
        # The verifier reads a claim and a piece of evidence once.
        new = {key: pair for key, pair in pairs.items() if key not in known}
        found = {key: known[key] for key in pairs if key in known}
        found.update(zip(new, judge(self._models, self._matcher, list(new.values())), strict=True))
        # The private Postgres may be gone by now, and must not be restarted.
        return not self._stopping.is_set() and self._answer(tickets, known, found)

    def _answer(
        self,
        tickets: Mapping[int, int],
        before: Mapping[tuple[int, int], Finding],
        found: Mapping[tuple[int, int], Finding],
    ) -> bool:
        changed = {claim for claim, _ in before.keys() ^ found.keys()}
        with self._database.transaction() as db:
            # A claim with a case may be here because its evidence was withdrawn.
            reworded = claim_rows.with_former_verdict(db, tickets)
            if watched := changed | reworded | case_rows.having(db, "claim", tickets):
                claim_rows.lock(db)
            if watched := watched.intersection(checks.finish(db, tickets)):
                findings.replace(db, watched & changed, found)
                claim_rows.drop_former_verdicts(db, watched & reworded)
                self._alerter.review_claims(db, watched | findings.pass_on(db, watched))
        return True

    def finish(self) -> None:
        """Returns once every claim that is stored now has been checked against the library."""
        with self._database.transaction() as db:
            last = claim_rows.newest(db)
        await_queue(
            self._database, "claims", lambda db: checks.waiting(db, last), lambda: self.step(last)
        )

    def in_background(self) -> AbstractContextManager[None]:
        return in_background("claims", self.step, self._stopping, _POLL_SECONDS)
