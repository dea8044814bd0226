"""Reshaping claims: merging them, taking a post out, typing one in, and attaching evidence."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pgvector import HalfVector

from rumorwatch.alerts.cases import Case
from rumorwatch.errors import ConflictError, NotFoundError, UserError
from rumorwatch.library.evidence import Evidence
from rumorwatch.library.ratings import VERDICTS
from rumorwatch.moderation.deciding import check_not_taken
from rumorwatch.pipeline.alerting import Alerter, Changes
from rumorwatch.pipeline.following import follow
from rumorwatch.pipeline.grouping import Grouper
from rumorwatch.pipeline.sightings import sightings
from rumorwatch.pipeline.vectors import recall
from rumorwatch.store import audit, cases, checks, decisions, facts, findings, members, merges
from rumorwatch.store import claims as claim_rows
from rumorwatch.store import evidence as evidence_rows
from rumorwatch.store import posts as post_rows
from rumorwatch.store.database import Connection
from rumorwatch_models.arrays import Array, texts_array
from rumorwatch_models.claims.grouping import FLOOR, Claim, repeats
from rumorwatch_models.claims.matcher import Matcher, encode_entries
from rumorwatch_models.claims.relations import side_toward
from rumorwatch_models.encoder.vectors import meanings
from rumorwatch_models.serving.interface import Inference

# The library's name for the evidence that moderators add.
CONSOLE = "console"
# Every batch loads the typed claims.
_MOST_TYPED = 1_000
_SIMILAR = 50


def _case_id(db: Connection, claim: int) -> int | None:
    return next((case.id for case in cases.find(db, "claim", [claim])), None)


@dataclass(frozen=True)
class ClaimEditor:
    models: Inference
    matcher: Matcher
    alerter: Alerter

    def open_case(self, db: Connection, claim: int, moderator: str) -> int:
        """So that a claim which raised no alert can be decided."""
        claim_rows.lock(db)
        if case_id := _case_id(db, claim := merges.home_of(db, claim)):
            return case_id
        case = cases.create(db, facts.current(db, "claim", [claim])[0])
        audit.record(db, moderator, "case.opened", case.id, claim=claim)
        self.alerter.review_claims(db, [claim])
        return case.id

    def _vector(self, text: str) -> Array:
        vector: Array = meanings(self.models.encode(texts_array([text])).vectors)[0]
        return vector

    def similar(self, db: Connection, text: str) -> dict[int, bool]:
        """Stored claims near a text, the nearest first, and whether each makes the same claim."""
        encoder, found = self.models.pin().encoder, dict[int, bool]()
        near = merges.nearest(db, HalfVector(self._vector(text)), encoder, _SIMILAR)
        for claim, words, cosine in near:
            if cosine >= FLOOR:
                found[claim] = found.get(claim) or repeats(self.matcher, words, text, cosine)
        return found

    def type_in(self, db: Connection, text: str, include: Sequence[int], moderator: str) -> int:
        """A claim in the moderator's words, with the claims they chose and the posts to come."""
        encoder = self.models.pin().encoder
        typed = Claim(text, "asserts", self._vector(text), None, False, typed=True)
        claim_rows.lock(db)
        if merges.count_typed(db) >= _MOST_TYPED:
            raise UserError(f"The limit of {_MOST_TYPED:,} typed claims is reached.")
        claim_rows.create(db, [typed], encoder)
        merges.set_typed_wording(db, claim := typed.id or 0, text)
        checks.add(db, [claim])
        self._merge(db, claim, {merges.home_of(db, each) for each in include}, moderator)
        audit.record(
            db, moderator, "claim.typed", self.open_case(db, claim, moderator), claim=claim
        )
        return claim

    def merge(self, db: Connection, ids: Sequence[int], moderator: str) -> int:
        """Into the oldest of those that were typed in, or else the oldest."""
        encoder = self.models.pin().encoder
        claim_rows.lock(db)
        if len(homes := {merges.home_of(db, claim) for claim in ids}) < 2:
            raise UserError("Choose two claims that are not one already.")
        worded = claim_rows.load(db, homes, encoder)
        kept = min(worded or homes, key=lambda n: (n not in worded or not worded[n].typed, n))
        self._merge(db, kept, homes - {kept}, moderator)
        return kept

    def _merge(self, db: Connection, kept: int, others: Collection[int], moderator: str) -> None:
        if not others:
            return
        claims = claim_rows.load(db, [kept, *others], self.models.pin().encoder)
        flipped = {n for n in others if n in claims and self._denies(claims[n], claims[kept])}
        held = cases.find(db, "claim", [kept, *others])
        for case in held:
            check_not_taken(case, moderator)
        for other in sorted(others):
            merges.merge(db, other, kept, other in flipped)
        if held:
            _merge_cases(db, kept, held, flipped, moderator)
        moved = set(merges.posts_of(db, kept))
        self.alerter.review(db, Changes(claims={kept: None}, moved=moved))
        details = {"into": kept, "claims": sorted(others)}
        audit.record(db, moderator, "claim.merged", _case_id(db, kept), **details)

    def _denies(self, one: Claim, other: Claim) -> bool:
        side = side_toward(self.matcher.read(one.text), self.matcher.read(other.text), other.side)
        return {side, one.side} == {"asserts", "disputes"}

    def take_out(self, db: Connection, claim: int, number: int, moderator: str) -> int:
        """The post becomes a claim of its own, which is returned."""
        versions = self.models.pin()
        claim_rows.lock(db)
        claim, post = merges.home_of(db, claim), post_rows.by_number(db, number)
        if not post or members.claims_of(db, [number]) != {number: claim}:
            raise ConflictError(f"Post {number} is not in claim {claim}.")
        if post.is_repost and not post.text:
            raise UserError("A repost goes with its original. Take that out instead.")
        (seen,) = sightings(list(recall(db, self.models, {post.key}, versions).values()), ())
        wording = self.matcher.read(seen.text)
        own = Claim(seen.text, wording.side, seen.vector, seen.at, wording.perishable)
        claim_rows.create(db, [own], versions.encoder)
        new, copies = own.id or 0, [seen.marks.copy] if seen.marks.copy else []
        merges.move_out(db, number, claim, new, own.side, copies)
        claim_rows.add_marks(db, [(mark, new) for mark in copies])
        claim_rows.set_wordings(db, {new: number})
        reworded = Grouper(self.models, self.matcher).reword(db, {number: claim}, versions)
        checks.add(db, [new, *reworded])
        moved = {number, *follow(db, self.matcher, [number]).posts}
        if case_id := _case_id(db, claim):
            cases.index_sources(db, [case_id])
        self.alerter.review(db, Changes(claims={claim: None, new: None}, moved=moved))
        audit.record(db, moderator, "claim.split", case_id, claim=claim, post=number, into=new)
        return new

    def add_evidence(self, db: Connection, claim: int, entry: Evidence, moderator: str) -> int:
        """It joins the library too, where it may bear on other claims."""
        encoder, vectors = self.models.pin().encoder, encode_entries(self.models, [entry.entry])
        evidence_rows.add(db, [entry], vectors, [self.matcher.bag(entry.entry).terms], encoder)
        claim_rows.lock(db)
        claim, number = merges.home_of(db, claim), evidence_rows.number_of(db, entry.digest)
        findings.attach(db, claim, number, VERDICTS[entry.rating or "unproven"])
        self.alerter.review_claims(db, [claim])
        details = {"claim": claim, "evidence": number, "rating": entry.rating}
        audit.record(db, moderator, "evidence.added", _case_id(db, claim), **details)
        return number

    def remove_evidence(self, db: Connection, number: int, moderator: str) -> None:
        if [each.source for each in evidence_rows.load(db, [number]).values()] != [CONSOLE]:
            raise NotFoundError(f"No moderator added evidence {number}.")
        self.alerter.review_claims(db, evidence_rows.delete(db, [number]))
        audit.record(db, moderator, "evidence.removed", evidence=number)


def _merge_cases(
    db: Connection, kept: int, held: Sequence[Case], flipped: Collection[int], moderator: str
) -> None:
    """A decision survives if the claims' decisions agree. One on a denial would now be reversed."""
    case = next((each for each in held if each.ref == kept), None)
    case = case or cases.create(db, facts.current(db, "claim", [kept])[0])
    decided = [each for each in held if each.decision]
    for each in held:
        if each.ref in flipped:
            decisions.undo(db, each.id, moderator)
        if each.id != case.id:
            cases.absorb(db, case, each)
    standing = [each for each in decided if each.ref not in flipped]
    states = {(each.decision, each.status) for each in standing}
    cases.inherit(db, case.id, [each.id for each in standing])
    if len(states) > 1 or len(standing) < len(decided):
        cases.reopen(db, case, "It was merged with a claim that was decided otherwise.")
    cases.index_sources(db, [case.id])
