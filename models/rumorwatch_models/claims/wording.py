"""What a text says, as far as its words show it."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Literal

from rumorwatch_models.claims import particulars
from rumorwatch_models.claims.clauses import LIGHT, clauses, term_of
from rumorwatch_models.claims.words import ENGLISH, TOKEN, Vocabulary, plain, stems

Side = Literal["asserts", "disputes", "questions"]

_CALLS_FALSE, _REJECTS, _DEBUNKS, _ASKS, _ATTRIBUTES, _ASIDES = (
    re.compile(ENGLISH[name], re.VERBOSE | re.IGNORECASE)
    for name in ("calls_false", "rejects", "debunks", "asks", "attributes", "asides")
)
_JUDGEMENTS = stems("judgements")
_QUANTITY = re.compile(r"\b(\d{1,3}(?:\.\d{1,3})?) ?(k|thousand|million|billion|trillion)\b", re.I)
_NO_LETTER = re.compile(r"[\W_]+")
_POWERS = {"k": 3, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
# What an embedded tweet ends with. Its date is that of the post, and no part of the claim.
_BYLINE_DATE = re.compile(r"(?<=\)) [A-Z][a-z]+ \d\d?, \d{4}$")


class Bag:
    """The words of a text, and nothing of what they say."""

    def __init__(self, text: str, terms: Sequence[str], vocabulary: Vocabulary) -> None:
        self.text, self._in_order = text, terms
        # Each with its rarity.
        self.terms = {term: vocabulary.rarity(term) for term in terms}

    @cached_property
    def pairs(self) -> frozenset[tuple[str, str]]:
        return frozenset(pairwise(self._in_order))

    @cached_property
    def runs(self) -> frozenset[str]:
        """Every five letters in a row, which match words that a tag has joined."""
        letters = _NO_LETTER.sub("", self.text.lower())
        return frozenset([letters[at : at + 5] for at in range(len(letters) - 4)])


class Wording(Bag):
    """A search reads many texts and looks closely at few, so each part is found when asked for."""

    def __init__(self, text: str, vocabulary: Vocabulary) -> None:
        text = _ASIDES.sub(" ", _spelled_out(text)).strip()
        # The claim in "reports that … are false".
        self._rejected = ""
        if "that" in text.lower() and (found := _REJECTS.search(text)):
            self._rejected = found[found.lastindex or 0]
            text = f"{text[: found.start()]}. {self._rejected}. {text[found.end() :]}"
        self._clauses = list(clauses(text, vocabulary))
        words = [word for clause in self._clauses for word in clause.words]
        super().__init__(text, [word.term for word in words], vocabulary)
        self.names = frozenset(word.term for word in words if word.is_name)
        self.slots, self.counts = (
            particulars.slots(self._clauses),
            particulars.counts(self._clauses),
        )
        self.years, self._event = particulars.years(self._clauses), particulars.event(self._clauses)
        self.perishable, self.rejects = self._event is not None, bool(self._rejected)

    @cached_property
    def negated(self) -> dict[str, set[str]]:
        """Each such term, with the terms of its clause.

        The first word on a term counts, unless it was a question: "Dead? He is not dead".
        """
        negated, seen = {}, set(_JUDGEMENTS)
        for clause in sorted(self._clauses, key=lambda clause: clause.asks):
            for word in clause.words:
                if word.negated and word.term not in seen:
                    negated[word.term] = {each.term for each in clause.words} - LIGHT
                seen.add(word.term)
        return negated

    @cached_property
    def _debunks(self) -> bool:
        return not self.rejects and bool(_DEBUNKS.search(self.text))

    @cached_property
    def calls_false(self) -> bool:
        """Whether it, or the claim that it rejects, calls something unreal."""
        return self._debunks or bool(_CALLS_FALSE.search(self._rejected or self.text))

    @cached_property
    def side(self) -> Side:
        """Toward the claim that it speaks of."""
        # Nobody reports that an event did not happen, unless it was said to have.
        if self.rejects or self._debunks or (self._event and self._event.negated):
            return "disputes"
        return "questions" if "?" in self.text and _ASKS.search(self.text) else "asserts"

    @property
    def attributes(self) -> bool:
        """Whether it tells of what someone said."""
        return bool(_ATTRIBUTES.search(self.text))


def _spelled_out(text: str) -> str:
    text = _BYLINE_DATE.sub("", plain(text))
    return _QUANTITY.sub(lambda n: str(round(float(n[1]) * 10 ** _POWERS[n[2].lower()])), text)


@lru_cache(2_048)
def read_bag(text: str, vocabulary: Vocabulary) -> Bag:
    text = _spelled_out(text)
    return Bag(
        text, [term for token in TOKEN.findall(text) if (term := term_of(token))], vocabulary
    )


read_wording = lru_cache(8_192)(Wording)
