"""Numbers that copies of a post share, and posts of one link."""

import hashlib
import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from rumorwatch_models.claims.words import plain
from rumorwatch_models.text import LINK, READ_CHARACTERS

_NOISE = re.compile(r"[^\w?]+")
_TRACKING = re.compile(r"utm_\w+=|(?:fbclid|gclid|igshid|ref_src|si|smid)=")
_MOST_LINKS = 4


class Marks(NamedTuple):
    copy: int | None
    links: tuple[int, ...]

    @property
    def all(self) -> tuple[int, ...]:
        return self.links if self.copy is None else (self.copy, *self.links)


def number(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


def page(link: str) -> str | None:
    """None for a site's front page, and for a link that was cut short."""
    with suppress(ValueError):
        parts = urlsplit(link.rstrip(".,;:!?)\"'”’"))
        query = sorted(
            pair for pair in parts.query.split("&") if pair and not _TRACKING.match(pair)
        )
        if (parts.path.strip("/") or query) and not link.endswith(("…", "...")):
            return f"{parts.netloc.lower().removeprefix('www.')}{parts.path.rstrip('/')}?{query}"
    return None


def marks(text: str) -> Marks:
    words = _NOISE.sub(" ", plain(text).lower()).strip()
    pages = filter(None, map(page, LINK.findall(text[:READ_CHARACTERS])[:_MOST_LINKS]))
    return Marks(number(words) if words else None, tuple(number(f"/{page}") for page in pages))
