"""Two texts on one subject: whether they agree, and whether they speak of one occasion."""

from collections.abc import Set
from typing import Literal

from rumorwatch_models.claims.particulars import TOLLS
from rumorwatch_models.claims.wording import Side, Wording
from rumorwatch_models.claims.words import stems

_SHORT = 7
_CALENDARS = stems("months"), stems("weekdays")

Difference = Literal["time", "place", "subject", "number", "event"]


def _denials(one: Wording, other: Wording) -> set[str]:
    """The terms that one text negates, in a clause that is mostly about what the other says."""
    return {
        term
        for term, clause in one.negated.items()
        if term in other.terms
        and 2 * len(clause & other.terms.keys()) >= min(len(clause), len(other.terms))
    }


def _contradicts(one: Wording, other: Wording) -> bool:
    """Whether a text means the opposite of what its terms and their negations say."""
    if one.rejects:
        return not one.calls_false
    # In "he is not dead, it's a hoax" the negation has said it already.
    return one.calls_false and not _denials(one, other)


def opposed(one: Wording, other: Wording) -> bool:
    negates = any(_denials(a, b) - b.negated.keys() for a, b in ((one, other), (other, one)))
    return negates ^ _contradicts(one, other) ^ _contradicts(other, one)


def side_toward(post: Wording, claim: Wording, side_of_claim: Side) -> Side:
    """`side_of_claim` is that of the post which words it, and that post may be a denial."""
    if post.side == "questions":
        return "questions"
    return "disputes" if opposed(post, claim) != (side_of_claim == "disputes") else "asserts"


def _swapped(one: Wording, other: Wording, slot: str) -> bool:
    """Each text has a name in this slot that the other never mentions."""
    return all(a.slots[slot] - b.terms.keys() for a, b in ((one, other), (other, one)))


def _same_frame(one: Wording, other: Wording) -> bool:
    """Names and numbers apart, one text says little that the other does not."""
    plain = ({t for t in each.terms.keys() - each.names if t.isalpha()} for each in (one, other))
    shorter, longer = sorted(plain, key=len)
    return len(shorter & longer) >= 0.6 * len(shorter)


def _miscounted(one: Wording, other: Wording) -> set[str]:
    counted = one.counts.keys() & other.counts.keys()
    return {term for term in counted if one.counts[term].isdisjoint(other.counts[term])}


def _lacks_toll(vague: Wording, exact: Wording) -> bool:
    """A claim that "people are dead" would take in every toll, and share its verdict."""
    tolls = (exact.counts.get(toll, {"1"}) for toll in TOLLS & vague.terms.keys())
    unnumbered = TOLLS.isdisjoint(vague.counts) and any(toll != {"1"} for toll in tolls)
    return unnumbered and vague.side == "asserts"


def _other_times(one: Wording, other: Wording) -> bool:
    times: list[tuple[Set[object], Set[object]]] = [(one.years, other.years)]
    if one.perishable and other.perishable:
        times += [(names & one.terms.keys(), names & other.terms.keys()) for names in _CALENDARS]
    return any(own and theirs and own.isdisjoint(theirs) for own, theirs in times)


def differences(one: Wording, other: Wording) -> list[Difference]:
    """What shows that the two speak of different things, however alike they read."""
    found: list[Difference] = []
    miscounted, framed = _miscounted(one, other), _same_frame(one, other)
    # Texts that say different things besides may well hold other years, numbers and names.
    if (framed or (one.perishable and other.perishable)) and _other_times(one, other):
        found.append("time")
    if miscounted & TOLLS or (
        framed and (miscounted or _lacks_toll(one, other) or _lacks_toll(other, one))
    ):
        found.append("number")
    for slot in sorted(one.slots.keys() & other.slots.keys()) if framed else ():
        if _swapped(one, other, slot):
            found.append("place" if slot == "in" else "subject")
    # A rare name makes any two short texts about its bearer look alike.
    names = one.names | other.names
    own, theirs = (each.terms.keys() - names for each in (one, other))
    if own and theirs and own.isdisjoint(theirs) and len(own | theirs) <= _SHORT:
        found.append("event")
    return list(dict.fromkeys(found))
