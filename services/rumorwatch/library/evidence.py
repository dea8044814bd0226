"""A fact-check or a trusted passage, where it came from, and when one corrects another."""

import hashlib
import re
from dataclasses import astuple, dataclass, field, replace
from datetime import UTC, date, datetime, time
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

from rumorwatch.sources.files import source_name
from rumorwatch_models.claims.marks import number, page
from rumorwatch_models.claims.matcher import Entry
from rumorwatch_models.claims.words import content_words

# Those of Google's API. Any other parameter may be a secret.
_SHOWN = ("query", "languageCode", "reviewPublisherSiteFilter", "maxAgeDays")
_KEY = re.compile(r"(?<=\?)key=[^&]*&|[?&;]key=[^&]*")


@dataclass(frozen=True)
class Source:
    # A URL, or the path of a file.
    address: str
    # Of a document, which has no fields for them.
    link: str | None = None
    published: date | None = None

    @property
    def is_url(self) -> bool:
        return self.address.lower().startswith(("http://", "https://"))

    @property
    def name(self) -> str:
        """Safe to show: it has no login, key or token."""
        address = _KEY.sub("", self.address)  # Also where a typing slip makes it no URL.
        if not self.is_url:
            return source_name(Path(address))
        parts = urlsplit(address)
        given = parse_qsl(parts.query)
        hidden = [pair for pair in given if pair[0] not in _SHOWN]
        return parts._replace(
            netloc=parts.netloc.rpartition("@")[2],
            query=urlencode([pair for pair in given if pair not in hidden]),
            fragment=hashlib.sha256(repr(hidden).encode()).hexdigest()[:12] if hidden else "",
        ).geturl()


@dataclass(frozen=True)
class Evidence:
    source: str
    is_passage: bool
    text: str
    title: str = ""
    # The id that its source gave it.
    name: str | None = None
    url: str | None = None
    publisher: str | None = None
    # One of the scale in ratings.toml, or None for words that are not known there.
    rating: str | None = None
    rating_text: str | None = None
    published: date | None = None
    revised: date | None = None
    imported_at: datetime | None = field(default=None, compare=False)
    name_is_number: bool = field(default=False, compare=False)

    @property
    def entry(self) -> Entry:
        dated = datetime.combine(self.published, time(12), UTC) if self.published else None
        return Entry(self.text, self.title, self.is_passage, dated, self.imported_at)

    @cached_property
    def digest(self) -> bytes:
        """A fact-check is the same from any source. A passage belongs to its document."""
        source = self.source if self.is_passage else ""
        content = replace(self, source=source, imported_at=None, name_is_number=False)
        return hashlib.sha256(repr(astuple(content)).encode()).digest()

    @cached_property
    def page(self) -> str | None:
        """Its URL, however it is dressed. A publisher's front page identifies nothing."""
        return page(self.url) if self.url else None

    @cached_property
    def words(self) -> set[str]:
        return content_words(self.text)

    @cached_property
    def handles(self) -> list[int]:
        """It shares one with any fact-check that it could correct."""
        known = () if self.is_passage else (self.name, self.page, self.text)
        return [number(value) for value in known if value]

    def given_id(self, position: int) -> str | int:
        """What `match` calls it: its id as it was given, or else its URL, or else its place."""
        return (
            int(self.name)
            if self.name and self.name_is_number
            else self.name or self.url or position
        )

    def is_older_than(self, other: "Evidence") -> bool:
        own, theirs = (each.revised or each.published for each in (self, other))
        return bool(own and theirs and own < theirs)


def _alike(one: Evidence, other: Evidence) -> bool:
    """A source may reword its own claim. From elsewhere, it must be nearly the same text."""
    a, b = one.words, other.words
    if one.source == other.source and 2 * len(a & b) > len(a | b):
        return True
    numbers = [sorted(filter(str.isdigit, each)) for each in (a, b)]
    letters = SequenceMatcher(None, one.text.lower(), other.text.lower())
    return numbers[0] == numbers[1] and letters.quick_ratio() > 0.9 and letters.ratio() > 0.9


def same_review(one: Evidence, other: Evidence) -> bool:
    """Ids repeat between files, and an article may review several claims, so neither is enough."""
    named = one.name is not None and one.name == other.name
    if one.page and one.page == other.page:
        return named or _alike(one, other)
    if one.publisher and other.publisher and one.publisher != other.publisher:
        return False
    if one.page and other.page:
        return named and one.source == other.source and one.text == other.text
    if one.name and other.name:
        return named and (one.source == other.source or _alike(one, other))
    return one.text == other.text and (one.source == other.source or bool(one.publisher))
