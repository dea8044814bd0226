"""The numbers, years and names that tie a text to one occasion."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile

from rumorwatch_models.claims.clauses import CALENDAR, Clause, Word
from rumorwatch_models.claims.words import stem, stems

TOLLS = stems("tolls")
_MEASURES, _UNCOUNTED, _EVENTS = stems("measures"), stems("uncounted"), stems("events")
_LASTING = stems("lasting")
_YEAR = re.compile(r"(?:19|20)\d\d")
_END = Word("", "", False, False, "")


def _is_year(terms: Sequence[str], at: int) -> bool:
    return bool(_YEAR.fullmatch(terms[at])) and TOLLS.isdisjoint(terms[at + 1 : at + 2])


def years(clauses: Sequence[Clause]) -> frozenset[int]:
    lists = ([word.term for word in clause.words] for clause in clauses)
    return frozenset(
        int(term) for terms in lists for at, term in enumerate(terms) if _is_year(terms, at)
    )


def counts(clauses: Sequence[Clause]) -> dict[str, set[str]]:
    """A number counts the two terms after it, or else those before: "death toll rises to 12"."""
    found = defaultdict(set)
    for clause in clauses:
        words = [word for word in clause.words if word.term not in _UNCOUNTED]
        terms = [word.term for word in words]
        for at, number in enumerate(terms):
            if not number[0].isdigit() or _is_year(terms, at) or words[at].after == "aged":
                continue
            if CALENDAR.intersection(terms[max(0, at - 1) : at + 2]) or words[at].after == "at":
                continue
            following = terms[at + 1 : at + 3]
            if _MEASURES.intersection(following[:1]):
                continue
            counted = list(takewhile(lambda term: not term[0].isdigit(), following))
            if not counted or words[at + 1].after in ("in", "at", "near", "after"):
                counted = terms[max(0, at - 4) : at]
            elif TOLLS.isdisjoint(counted):
                counted += TOLLS.intersection(terms[max(0, at - 1) : at])
            for term in counted:
                found[term].add(number)
    return dict(found)


def slots(clauses: Sequence[Clause]) -> dict[str, set[str]]:
    """The names that stand after "in", before a term, or last in a clause after a word."""
    found = defaultdict[str, set[str]](set)
    for clause in clauses:
        run: list[Word] = []
        for word in [*clause.words, _END]:
            if run and not (word.is_name and stem(word.after) == run[-1].own_stem):
                names, before = {each.term for each in run}, run[0].after
                if before in ("in", "near", "at"):
                    found["in"] |= names
                elif word is _END and before:
                    found[f"after {stem(before)}"] |= names
                elif word is not _END and not word.is_name:
                    found[word.term] |= names
                run = []
            if word.is_name:
                run.append(word)
    return dict(found)


def event(clauses: Sequence[Clause]) -> Word | None:
    """The first word for what may be untrue one week and true the next."""
    for clause in sorted(clauses, key=lambda clause: clause.asks):
        for word in takewhile(lambda word: word.own_stem not in _LASTING, clause.words):
            if word.own_stem in _EVENTS:
                return word
    return None
