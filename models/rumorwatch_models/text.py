"""What the models read of a post. The stored text is never changed."""

import html
import re

# Well past the encoder's token limit; bounds the work that one huge post can cause.
READ_CHARACTERS = 2_000
# No word starts with it.
CUE = "#"

LINK = re.compile(r"https?://\S+")
_MENTIONS = re.compile(r"@(?<!\w@)\w+(?:[.@-]\w+)*(?:\s+@\w+(?:[.@-]\w+)*)*")
_WORD = re.compile(r"\w+(?:'\w+)?|[^\w\s#]")


def clean(text: str) -> str:
    """The encoder's input: no addressees at the start, and one short token for a name or link."""
    text = text[:READ_CHARACTERS].lstrip()
    if "&" in text:
        text = html.unescape(text)
    if "://" in text:
        text = LINK.sub("http", text)
    if "@" in text:
        text = _MENTIONS.sub("@", text).removeprefix("@")
    return text.strip()


def words(text: str) -> list[str]:
    """The topic model's input. Punctuation and stop words stay, since they mark discourse."""
    return _WORD.findall(clean(text).lower().replace("’", "'"))


def cues(found: list[str]) -> list[str]:
    """How a post opens, how it ends and how long it is: what a bag of its words would lose."""
    if not found:
        return []
    last = next((word for word in reversed(found) if word not in ("http", "@")), "")
    length = "short" if len(found) < 6 else "middling" if len(found) < 28 else "long"
    return [f"{CUE}first {found[0]}", f"{CUE}last {last}", f"{CUE}{length}"]
