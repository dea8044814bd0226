"""Publishers' ratings on one small scale. Their numbers are not used: the scales disagree."""

import tomllib
import unicodedata
from pathlib import Path

# What a rating says of the claim that was rated.
VERDICTS = {
    "true": "supports",
    "mostly_true": "supports",
    "mixed": "not_enough_info",
    "mostly_false": "refutes",
    "false": "refutes",
    "unproven": "not_enough_info",
}


def _key(words: str) -> str:
    """Without case, accents, spacing or any punctuation but a question mark."""
    letters = unicodedata.normalize("NFKD", words.casefold())
    return "".join(
        c
        for c in letters
        if c == "?" or (unicodedata.category(c)[0] in "LMN" and not "\u0300" <= c <= "\u036f")
    )


_SCALE = tomllib.loads(Path(__file__).with_name("ratings.toml").read_text("utf-8"))
_RATINGS = {_key(words): rating for rating, known in _SCALE.items() for words in known}


def read_rating(words: str) -> str | None:
    """Only the whole wording counts: "True, but not of this photo" is no `true`."""
    return _RATINGS.get(_key(words))
