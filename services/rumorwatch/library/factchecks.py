"""A fact-check from a flat row, from schema.org's ClaimReview, or from Google's API."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime
from typing import Any
from urllib.parse import urlsplit

from dateutil import parser

from rumorwatch.errors import BadRecordError
from rumorwatch.library.evidence import Evidence
from rumorwatch.library.ratings import read_rating
from rumorwatch.records import as_written, json_type, read_decoded, read_id
from rumorwatch.tables import Row

_LONGEST = 5_000
# Our name for a field, and the others that it goes by. Earlier ones win.
_FIELDS = {
    "claim": "claim claimreviewed claimtext vclaim statement text",
    "rating": "rating textualrating verdict ruling alternatename label",
    "id": "id vclaimid factcheckid",
    "title": "title headline",
    "url": "url link sourceurl reviewurl",
    "publisher": "publisher factchecker checker organization organisation",
    "date": "date datepublished reviewdate published publishedat createdat claimdate",
    "revised": "revised datemodified updated updatedat",
}
# Tried after those names: "Fact-check rating", "Article URL", "Date checked".
_PATTERNS = {
    "rating": re.compile("(rating|verdict|alternatename)$"),
    "url": re.compile("(article|check|review)(url|link)$"),
    "date": re.compile("^date|(?<!up)(?<!candi)date$"),
}
_BLANKS = ("n/a", "na", "nan", "none", "null", "-")
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d(?!\d)")


def fields_of(row: Row) -> Row | None:
    """A flat row under our names, or None if it is no fact-check, as `text` with no rating."""
    given = {re.sub(r"[\W_]", "", name.lower()): value for name, value in row.items()}
    present = {ours: [n for n in names.split() if n in given] for ours, names in _FIELDS.items()}
    taken = {name for names in present.values() for name in names}
    for ours, pattern in _PATTERNS.items():
        present[ours] += [name for name in given if name not in taken and pattern.search(name)]
    if not present["claim"] or (present["claim"] == ["text"] and not present["rating"]):
        return None
    return {
        ours: next((given[name] for name in names if given[name] not in (None, "")), "")
        for ours, names in present.items()
        if names
    }


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _at(value: Any, *path: str) -> Any:
    """In JSON-LD any property may be one value or a list, and a text may be an object."""
    for name in path:
        value = next(iter(_listed(value)), None)
        value = value.get(name) if isinstance(value, dict) else None
    value = next(iter(_listed(value)), None)
    return value.get("@value") if isinstance(value, dict) else value


def _claim_review(review: Row) -> Row:
    by_person = _at(review, "author", "@type") == "Person"
    return {
        "claim": _at(review, "claimReviewed"),
        "rating": _at(review, "reviewRating", "alternateName")
        or _at(review, "reviewRating", "name"),
        "title": _at(review, "name") or _at(review, "headline"),
        "url": _at(review, "url"),
        "publisher": (None if by_person else _at(review, "author", "name"))
        or _at(review, "publisher", "name"),
        "date": _at(review, "datePublished") or _at(review, "itemReviewed", "datePublished"),
        "revised": _at(review, "dateModified"),
    }


def _googles(claim: Row, review: Any) -> Row:
    return {
        "claim": claim.get("text"),
        "rating": _at(review, "textualRating"),
        "title": _at(review, "title"),
        "url": _at(review, "url"),
        "publisher": _at(review, "publisher", "name") or _at(review, "publisher", "site"),
        "date": _at(review, "reviewDate") or claim.get("claimDate"),
    }


def reviews_in(value: Any) -> Iterator[Row]:
    """The ClaimReviews and Google claims at any depth of a page, feed or answer, as flat rows."""
    pending = [value]
    while pending:
        if isinstance(item := pending.pop(), list):
            pending += reversed(item)
        elif not isinstance(item, dict):
            continue
        elif "claimReview" in item:
            yield from (_googles(item, review) for review in _listed(item["claimReview"] or None))
        elif ("reviewRating" in item and "claimReviewed" in item) or "ClaimReview" in _listed(
            item.get("@type")
        ):
            yield _claim_review(item)
        else:
            pending += reversed(item.values())


def _text(row: Row, name: str) -> str | None:
    value = row.get(name)
    if isinstance(value, dict | list):
        raise BadRecordError(f"{name} is {json_type(value)}, not a string")
    text = "" if value is None else str(value)
    if len(text) > _LONGEST:
        raise BadRecordError(f"{name} is over the limit of {_LONGEST:,} characters")
    return " ".join(read_decoded(name, text).split()) or None


def read_day(name: str, text: str | None) -> date | None:
    """A date decides whether evidence is out of date, so a doubtful one is refused."""
    if text is None or text.lower() in _BLANKS:
        return None
    try:
        if day := _ISO_DAY.match(text):
            return date.fromisoformat(day[0])
        # Read two ways, it shows what was left out, and whether day and month could swap.
        days = {
            parser.parse(
                text,
                ignoretz=True,
                default=datetime(1000 * way, way, way, tzinfo=UTC),
                dayfirst=way == 2 and not text[:4].isdigit(),
            ).date()
            for way in (1, 2)
        }
    except (ValueError, OverflowError):
        days = set()
    if len(days) != 1 or min(days).year < 1900 or re.fullmatch(r"\d\d-\d\d-\d\d", text):
        raise BadRecordError(f"{name} {text[:40]!r} is not one clear day; write it as 2025-01-31")
    return days.pop()


def read_link(text: str | None) -> str | None:
    """A link is shown to moderators, so it must lead to the web and nowhere else."""
    if text is None or text.lower() in _BLANKS:
        return None
    link = f"https://{text}" if re.match(r"[\w-]+(\.[\w-]+)+(/|$)", text) else text
    try:
        if urlsplit(link).scheme in ("http", "https") and urlsplit(link).hostname:
            return link
    except ValueError:
        pass
    raise BadRecordError(f"url {text[:60]!r} is no http or https address")


def read_factcheck(source: str, row: Row) -> Evidence:
    claim, title, rating = (as_written(_text(row, n) or "") for n in ("claim", "title", "rating"))
    if not claim:
        raise BadRecordError("no claim")
    name = row.get("id")
    return Evidence(
        source=source,
        is_passage=False,
        text=claim,
        title=title,
        name=read_id("id", name.strip() if isinstance(name, str) else name),
        url=read_link(_text(row, "url")),
        publisher=_text(row, "publisher"),
        rating=read_rating(rating),
        rating_text=rating or None,
        published=read_day("date", _text(row, "date")),
        revised=read_day("revised", _text(row, "revised")),
        name_is_number=isinstance(name, int),
    )
