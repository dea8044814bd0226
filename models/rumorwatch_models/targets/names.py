"""A target's name: when two are the same, where a post uses it, and how it is put to a model."""

import html
import re
import unicodedata
from functools import lru_cache

from rumorwatch_models.text import LINK, READ_CHARACTERS, clean

_HANDLE = re.compile(r"(?<!\w)@(\w+)(?:[.@-]\w+)*")
_JOINT = re.compile(r"_|(?<=[a-z])(?=[A-Z])")
_ACCENT = re.compile("[\u0300-\u036f]")
# Beyond this a target is a statement, and any one of its words proves little.
_WORDS_IN_A_NAME = 3
_LINKING_WORDS = {"the", "a", "an", "of", "and", "for", "in", "on", "to", "with", "from", "is"}


def target_key(target: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", target).casefold().split())


def spoken(target: str) -> str:
    """The words of a target, which may be written as a hashtag, or as a handle with its server."""
    return clean(re.sub(r"(?<!\w)#(?=\w)", "", _HANDLE.sub(r"\1", target)))


def searchable(text: str) -> str:
    """Lower case with no links or accents, and the words of a hashtag or handle set apart."""
    text = _JOINT.sub(" ", LINK.sub(" ", html.unescape(text)))
    if not text.isascii():
        text = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return text.casefold()


@lru_cache(maxsize=4_096)
def mention(target: str) -> re.Pattern[str]:
    """Finds the target in searchable text."""
    every = re.findall(r"\w+", searchable(spoken(target)))
    telling = [word for word in every if word not in _LINKING_WORDS]
    is_name = len(telling) <= _WORDS_IN_A_NAME
    long = [
        word for word in telling if len(word) > 3 and is_name and not target.startswith(("@", "#"))
    ]
    # A short word is inside too many others, so it counts only in the whole name.
    whole = r"\W*".join(every[1:] if telling and every[0] in ("the", "a", "an") else every)
    return re.compile("|".join([rf"(?<![a-z0-9]){whole}(?![a-z0-9])", *long]))


def question(target: str) -> str:
    """Fits a name and a statement alike. Entailed is favor, and contradicted is against."""
    return f"I support this: {spoken(target).rstrip('.')}."


def addressed(text: str, target: str) -> str:
    """A post as the pair model reads it. Cleaning drops handles, but the target's own must stay."""

    def keep(handle: re.Match[str]) -> str:
        return handle[1] if mention(target).search(searchable(handle[1])) else handle[0]

    return clean(_HANDLE.sub(keep, text[:READ_CHARACTERS]))
