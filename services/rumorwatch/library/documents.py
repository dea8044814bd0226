"""A trusted document, cut into passages of a few sentences."""

import re
import textwrap
from collections.abc import Iterator

from rumorwatch.errors import UserError
from rumorwatch.library.evidence import Evidence, Source

_PASSAGE, _TITLE = 450, 200
_BLOCK = re.compile(r"\n\s*\n|\n(?=[ \t]*(?:#+|[-*•]|\d+\.) )")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[A-Z][a-z]\.) (?=[A-Z\"“])")
_NO_DOCUMENT = re.compile(
    r'^[ \t]*(?:<!doctype|<html|\{"|[-*_ ]{0,4}(?:rating|verdict|myth|rumou?r)[*_]{0,2}:'
    r"|#+ .*\b(?:myths?|hoax|false claims)\b)",
    re.IGNORECASE | re.MULTILINE,
)
_MARKUP = re.compile(r"^\s*[-*•>] |\*\*|`|\]\([^()\s]{0,500}\)|\[")


def _packed(paragraph: str) -> Iterator[str]:
    passage = ""
    for sentence in _SENTENCE_END.split(paragraph):
        for part in (
            textwrap.wrap(sentence, 2 * _PASSAGE) if len(sentence) > 2 * _PASSAGE else [sentence]
        ):
            if passage and len(passage) + len(part) > _PASSAGE:
                yield passage
                passage = ""
            passage = f"{passage} {part}".lstrip()
    if passage:
        yield passage


def passages(source: Source, text: str) -> Iterator[Evidence]:
    """Each has the Markdown heading above it as its title."""
    if re.search("[\0\ud800-\udfff]", text):
        raise UserError(f"{source.name} is not UTF-8 text. Save it as UTF-8.")
    if sign := _NO_DOCUMENT.search(text):
        line = text.count("\n", 0, sign.end()) + 1
        raise UserError(
            f"Line {line} of {source.name} looks like a web page, JSON or a list of false claims. "
            "All of a document is trusted, so it must hold only plain statements that are true."
        )
    name, title = source.name, ""
    link = source.link or (name if source.is_url else None)
    for block in map(str.strip, _BLOCK.split("\n".join(text.splitlines()))):
        if re.match(r"#+ ", block):
            heading, _, block = block.partition("\n")
            title = heading.strip("# ")[:_TITLE]
        for passage in _packed(" ".join(_MARKUP.sub("", block).split())):
            yield Evidence(name, True, passage, title, url=link, published=source.published)
