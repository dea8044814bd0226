"""A text as clauses of content words, each known to be a name or not, and negated or not."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from rumorwatch_models.claims.words import ENGLISH, STOP, TOKEN, Vocabulary, stem, stems

LIGHT, CALENDAR = stems("light"), stems("months") | stems("weekdays")
_NEGATIONS = frozenset(ENGLISH["negations"].split())
_JOINING = frozenset(ENGLISH["joining"].split())
_DENIED = {
    stem(word): stem(line.split()[0]) for line in ENGLISH["opposites"] for word in line.split()[1:]
}


class Word(NamedTuple):
    # An opposite such as "alive" has the term of what it denies, and is negated.
    term: str
    own_stem: str
    is_name: bool
    negated: bool
    # The word before it, stop words included.
    after: str


class Clause(NamedTuple):
    words: list[Word]
    asks: bool


def _negates(word: str) -> bool:
    return word in _NEGATIONS or word.endswith("n't")


@lru_cache(100_000)
def term_of(token: str) -> str | None:
    """None for punctuation, a stop word or a negation."""
    word = token.lower()
    if not word[0].isalnum() or _negates(word) or word in _JOINING:
        return None
    if word.partition("'")[0] in STOP and token != "US":
        return None
    return _DENIED.get(stem(token), stem(token))


def _words(tokens: list[str], vocabulary: Vocabulary) -> list[Word]:
    """A negation falls on the next word that is no name and not light, or else on the last name."""
    found: list[Word] = []
    negated_from, after, was_name = None, "", False
    for token in tokens:
        word = token.lower()
        if _negates(word):
            negated_from = len(found)
        elif after == "not" and word in ("only", "just"):
            negated_from = None
        elif shared := term_of(token):
            term = stem(token)
            negating = negated_from is not None
            unusual = term not in vocabulary.common and term not in CALENDAR and word.isalpha()
            titled = token.partition("'")[0].istitle()
            is_name = (titled and was_name and found[-1].own_stem == stem(after)) or (
                unusual and (token[0].isupper() or term in vocabulary.rarities)
            )
            passes = is_name or term in LIGHT or word[0].isdigit() or word.endswith("ly")
            negated = (negating and not passes) != (term in _DENIED)
            found.append(Word(shared, term, is_name, negated, after))
            negated_from, was_name = negated_from if passes else None, is_name and unusual
        after = word if word != "the" else after
    if negated_from is not None and found[negated_from:] and found[-1].is_name:
        found[-1] = found[-1]._replace(negated=True)
    return found


def clauses(text: str, vocabulary: Vocabulary) -> Iterator[Clause]:
    tokens: list[str] = []
    for token in [*TOKEN.findall(text), "."]:
        if token[0].isalnum() and token.lower() not in _JOINING:
            tokens.append(token)
        elif tokens:
            yield Clause(_words(tokens, vocabulary), token == "?")
            tokens = []
