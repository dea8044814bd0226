"""A post's whole text."""

import html
import re
from typing import Any

# A record of our own format, or a platform's payload.
Fields = dict[str, Any]

# Of links, captions and the like. No platform allows nearly as many.
MOST_PARTS = 200
_BREAK = re.compile(r"<(?:br|/p|/li|/blockquote|/pre|/h\d) ?/?>")
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")


def from_html(content: str) -> str:
    """Of the few tags that a server lets through. A link's spans join up to its whole address."""
    return html.unescape(_TAG.sub("", _BREAK.sub("\n", content))).strip()


def joined(*parts: str | None) -> str:
    """A line for each part that says something new."""
    whole = ""
    for part in parts[:MOST_PARTS]:
        if part and (part := part.strip()) not in whole:
            whole = f"{whole}\n{part}" if whole else part
    return whole
