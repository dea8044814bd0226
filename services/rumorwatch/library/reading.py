"""Everything that a source holds, and the rows that could not be used."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from rumorwatch.errors import BadRecordError, UserError
from rumorwatch.library import documents, fetching, formats
from rumorwatch.library.evidence import Evidence, Source, same_review
from rumorwatch.library.factchecks import read_factcheck
from rumorwatch.records import DeadLetter, Record
from rumorwatch.tables import Found

_DOCUMENTS = (".txt", ".md", ".markdown")


@dataclass
class Contents:
    # Each by its position: a line, or an item's number.
    entries: list[tuple[int, Evidence]] = field(default_factory=list)
    letters: list[DeadLetter] = field(default_factory=list)
    repeated: int = 0


def _is_document(source: Source) -> bool:
    path = urlsplit(source.address).path if source.is_url else source.address
    return path.lower().removesuffix(".gz").endswith(_DOCUMENTS)


def _found(source: Source, text: str) -> Iterator[tuple[int, Evidence | BadRecordError]]:
    """Fact-checks in a .txt file stay fact-checks: as a document, their claims would be trusted."""
    name, start, plain = source.name, text.lstrip()[:200], _is_document(source)
    if "\0" in start:
        raise UserError(f"{name} is not UTF-8 text. Save it as UTF-8.")
    rows: Iterator[Found] | None
    if start.startswith("{") or (
        start.startswith("[") and (not plain or start[1:].lstrip()[:1] == "{")
    ):
        rows = formats.json_rows(name, text)
    elif start.startswith("<") and not plain:
        rows = formats.page_rows(name, text)
    elif not (rows := formats.table_rows(text, least_fields=1 + plain)):
        if plain:
            yield from enumerate(documents.passages(source, text), 1)
        elif start:
            raise UserError(
                f"{name} is no JSON, and no table with a `claim` column. "
                "Only a file that ends in .txt or .md is read as a document."
            )
        return
    for position, row in rows:
        try:
            yield position, row if isinstance(row, BadRecordError) else read_factcheck(name, row)
        except BadRecordError as error:
            yield position, error


def read_source(source: Source) -> Contents:
    """Of two versions of a fact-check in one source, the later stays."""
    contents, name = Contents(), source.name
    kept: dict[bytes, tuple[int, Evidence]] = {}
    versions: dict[object, Evidence] = {}
    for text in fetching.texts(source):
        for position, entry in _found(source, text):
            if isinstance(entry, BadRecordError):
                contents.letters.append(DeadLetter(Record(name, position, b""), str(entry)))
                continue
            key = entry.publisher, entry.name or (entry.url, entry.text)
            if earlier := versions.get(key):
                if earlier.text != entry.text and not same_review(
                    earlier, replace(entry, source="")
                ):
                    problem = f"the id {entry.name} is already that of another claim"
                    contents.letters.append(DeadLetter(Record(name, position, b""), problem))
                    continue
                contents.repeated += 1
                if entry.is_older_than(earlier):
                    continue
                del kept[earlier.digest]
            versions[key], kept[entry.digest] = entry, (position, entry)
    contents.entries = list(kept.values())
    return contents
