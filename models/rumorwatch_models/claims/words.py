"""The words of a claim, and what a corpus says of each: how rare it is, and if it is a name."""

import html
import math
import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import Stemmer

from rumorwatch_models.text import LINK, READ_CHARACTERS

ENGLISH: dict[str, Any] = tomllib.loads(Path(__file__).with_name("english.toml").read_text("utf-8"))
STOP = frozenset(ENGLISH["stop"].split())
TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+(?:'[^\W\d_]+)?|[.!?;:,()\n\"—|]")

# Addressees, and the name before a repost. "@mayor arrested" keeps its subject.
_OPENING = re.compile(
    r"^(?:RT @[\w.@-]+:?\s+)*"
    r"(?:(?:\.?@[\w.@-]+:?\s+)+(?!(?:is|was|has|had|did|will|said|dies|dead|[a-z]+ed)\b))?"
)
_PICTURE = re.compile(r"pic\.twitter\.com/\w+")
_EUPHEMISM = re.compile(r"\bpass(?:ed|es) away\b", re.IGNORECASE)
_TAG = re.compile(r"[#@](\w+)")
_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_")
_INITIALS = re.compile(r"\b(?:[A-Z]\.){2,}")
_LONGEST = 40
_QUOTES = str.maketrans("‘’“”", "''\"\"")
_NUMERALS = dict(pair.split("=") for pair in ENGLISH["numerals"].split())
_SAME = {word: line.split()[0] for line in ENGLISH["same"] for word in line.split()}


def plain(text: str) -> str:
    """Without links, and with tags and handles as the words that they are made of."""
    text = unicodedata.normalize("NFKC", html.unescape(text[:READ_CHARACTERS])).translate(_QUOTES)
    text = _PICTURE.sub(" ", LINK.sub(" ", _OPENING.sub("", text.lstrip())))
    text = _EUPHEMISM.sub("died", text)
    text = _TAG.sub(lambda tag: f" {_JOINT.sub(' ', tag[1])}", text)
    return _INITIALS.sub(lambda letters: letters[0].replace(".", ""), text).strip()


def content_words(text: str) -> set[str]:
    """In lower case, with no stop word."""
    return {word.lower() for word in TOKEN.findall(text) if word[0].isalnum()} - STOP


def unquoted(text: str) -> str:
    """Publishers restyle their quotation marks, which must not change a vector."""
    return text.translate(_QUOTES).replace('"', "'")


@lru_cache(100_000)
def stem(word: str) -> str:
    word = word[:_LONGEST].lower().removesuffix("'s").replace(",", "")
    # A stemmer must not be shared between threads, and costs little to make.
    return str(Stemmer.Stemmer("english", 0).stemWord(_NUMERALS.get(word) or _SAME.get(word, word)))


def stems(name: str) -> frozenset[str]:
    return frozenset(map(stem, ENGLISH[name].split()))


@dataclass(frozen=True, eq=False)
class Vocabulary:
    # Inverse document frequency, as a share of an unseen word's.
    rarities: dict[str, float]
    # The stems that are mostly written in lower case.
    common: frozenset[str]

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Vocabulary":
        holding: Counter[str] = Counter()
        lower: Counter[str] = Counter()
        for text in texts:
            words = {word for word in TOKEN.findall(plain(text)) if word[0].isalnum()}
            holding.update(set(map(stem, words)))
            lower.update({stem(word) for word in words if word.islower()})
        known = {term: count for term, count in sorted(holding.items()) if count >= 4}
        return cls(
            {t: round(1 - math.log(count) / math.log(len(texts)), 2) for t, count in known.items()},
            frozenset(term for term, count in known.items() if lower[term] > 0.3 * count),
        )

    def rarity(self, term: str) -> float:
        return self.rarities.get(term, 0.9)
