"""What one fact-check or passage says of a claim."""

from collections.abc import Sequence
from typing import NamedTuple

from rumorwatch.library.evidence import Evidence
from rumorwatch.library.ratings import VERDICTS as RATED
from rumorwatch.pipeline.labelling import rounded
from rumorwatch_models.arrays import texts_array
from rumorwatch_models.claims.grouping import Claim
from rumorwatch_models.claims.matcher import Matcher
from rumorwatch_models.claims.relations import opposed
from rumorwatch_models.claims.retrieval import Match, floor
from rumorwatch_models.claims.words import plain
from rumorwatch_models.labels import VERDICTS
from rumorwatch_models.serving.interface import Inference

_FACTCHECKS, _PASSAGES, _RELATED = 8, 4, 3
# How sure the verifier must be.
_SURE = 0.75
_REVERSED = {"supports": "refutes", "refutes": "supports"}


class Pair(NamedTuple):
    claim: Claim
    evidence: Evidence
    match: Match


class Finding(NamedTuple):
    score: float
    # Why it gives no verdict.
    reason: str | None
    verdict: str | None = None
    plain: list[float] | None = None
    claim_only: float | None = None
    debiased: list[float] | None = None
    model_version: str | None = None


def _unread(match: Match, evidence: Evidence) -> str | None:
    """Why the verifier need not read it."""
    if match.difference:
        return f"another_{match.difference}"
    if evidence.is_passage:
        return None
    return "weak_match" if not match.linked else None if evidence.rating else "unrated"


def shortlist(ranked: Sequence[tuple[Match, Evidence]]) -> list[tuple[Match, Evidence]]:
    """The best to verify, and a few more to show."""
    near = [(match, each) for match, each in ranked if match.score >= floor(each.entry)]
    read = [pair for pair in near if not _unread(*pair)]
    return [
        *[pair for pair in read if not pair[1].is_passage][:_FACTCHECKS],
        *[pair for pair in read if pair[1].is_passage][:_PASSAGES],
        *[pair for pair in near if _unread(*pair)][:_RELATED],
    ]


def _question(matcher: Matcher, pair: Pair) -> tuple[str, str]:
    """What the verifier takes as the claim, and as the evidence.

    For a fact-check it is asked whether the post makes the rated claim, so the fuller of the two
    is the evidence. "Ann said X" never is: its rating says nothing of X.
    """
    post, other = " ".join(plain(pair.claim.text).split()), pair.evidence.text
    if pair.evidence.is_passage:
        return post, ". ".join(filter(None, (pair.evidence.title, other)))
    own, rated = matcher.read(pair.claim.text), matcher.read(other)
    # A denial is the evidence too, since debiasing would discount its "not".
    if len(own.terms) < len(rated.terms) and not (rated.attributes or opposed(own, rated)):
        return post, other
    return other, post


def _verdict(matcher: Matcher, pair: Pair, reading: str | None) -> str | None:
    """On the claim, given what the verifier is sure of."""
    claim, evidence = pair.claim, pair.evidence
    verdict = reading
    if reading and evidence.rating:
        # Two texts may clash and both be false. Only a plain denial takes the rating's opposite.
        denies = opposed(matcher.read(claim.text), matcher.read(evidence.text))
        if denies != (reading == "refutes"):
            return None
        verdict = RATED[evidence.rating]
        verdict = _REVERSED.get(verdict, verdict) if denies else verdict
    return _REVERSED.get(verdict, verdict) if verdict and claim.side == "disputes" else verdict


def judge(models: Inference, matcher: Matcher, pairs: Sequence[Pair]) -> list[Finding]:
    found = [Finding(pair.match.score, _unread(pair.match, pair.evidence)) for pair in pairs]
    if not (rows := [row for row, finding in enumerate(found) if not finding.reason]):
        return found
    claims, evidence = zip(*(_question(matcher, pairs[row]) for row in rows), strict=True)
    answers = models.verify(texts_array(claims), texts_array(evidence))
    for row, scores, claim_only, debiased, version in zip(rows, *answers, strict=True):
        reading = VERDICTS[debiased.argmax()] if debiased[:2].max() >= _SURE else None
        verdict = _verdict(matcher, pairs[row], reading)
        found[row] = Finding(
            pairs[row].match.score,
            None if verdict else "undecided",
            verdict,
            list(map(rounded, scores)),
            rounded(claim_only),
            list(map(rounded, debiased)),
            version,
        )
    return found
