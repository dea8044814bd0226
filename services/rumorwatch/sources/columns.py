"""Rows and objects with ordinary names, as records of our own format."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from rumorwatch.dates import Order, read_time
from rumorwatch.errors import BadRecordError, UserError
from rumorwatch.records import PUBLIC, json_type, read_decoded
from rumorwatch.sources.platforms.texts import Fields, from_html

# Each of our fields and its other names, the likeliest first.
NAMES = {
    "id": "tweetid statusid idstr id commentid messageid postid",
    "text": """fulltext text tweettext posttext commenttext content body selftext message tweet post
               comment""",
    "parent_id": """parentid inreplytostatusidstr inreplytostatusid inreplytotweetid inreplytoid
                    replytoid referencedtweetsrepliedtoid parentpostid parentcommentid inreplyto
                    replyto parent""",
    "conversation_id": "conversationid threadid rootid",
    "repost_of": "repostof retweetof retweetedstatusid referencedtweetsretweetedid",
    "quote_of": "quoteof quotedstatusid referencedtweetsquotedid",
    "platform": "platform network",
    "author": """author authorusername screenname userscreenname username handle authorname user
                 account""",
    "author_id": "authorid userid",
    "created_at": "createdat createdutc created timestamp datetime postedat publishedat date time",
    "edited_at": "editedat",
    "url": "url posturl tweeturl permalink",
    "uri": "uri",
    "visibility": "visibility",
    "deleted": "deleted isdeleted",
    "deleted_author": "deletedauthor",
}
_CLOCK = "time of day"
_LINKS = ("parent_id", "conversation_id", "repost_of", "quote_of")
_EMPTY = frozenset(("", "null", "none", "nan", "na", "n/a", "#n/a", "\\n", "-", "-1"))
# As spreadsheets and data frames dress a number up.
_DRESSED = re.compile(r"""'(\d+)|="(\d+)"|(\d{1,15})\.0+|(\d{1,3}(?:,\d{3})+)""")
_GUARDED = re.compile(r"'(?=[=+@-])")


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _undressed(cell: str) -> str:
    found = _DRESSED.fullmatch(cell)
    return found[found.lastindex or 0].replace(",", "") if found else cell


@lru_cache(256)
def _sources(
    names: tuple[str, ...], given: tuple[tuple[str, str], ...], exact: bool
) -> dict[str, str]:
    """For each of our fields, the name that holds it. With `exact`, our own names come first."""
    plain = {_plain(name): name for name in reversed(names)}
    plain |= {_plain(name): name for name in names if name in NAMES}
    chosen = {ours: plain[key] for ours, name in given if (key := _plain(name)) in plain}
    if "date" in plain and "time" in plain:
        chosen[_CLOCK] = plain["time"]
    for ours, others in NAMES.items():
        own = plain.get(_plain(ours))
        likely = [own] if own and (exact or "parentid" in plain) else []
        likely += [plain[name] for name in others.split() if name in plain]
        if free := [name for name in likely if name not in chosen.values()]:
            chosen.setdefault(ours, free[0])
    return chosen


@dataclass(frozen=True)
class Columns:
    # Our names for some of the file's, as the user gave them.
    given: tuple[tuple[str, str], ...] = ()
    order: Order | None = None
    # For the records that name none.
    platform: str | None = None

    @classmethod
    def parse(
        cls, options: tuple[str, ...], order: Order | None, platform: str | None = None
    ) -> "Columns":
        pairs = tuple(option.partition("=")[::2] for option in options)
        if any(ours not in NAMES or not name for ours, name in pairs):
            raise UserError(f"Write --column FIELD=NAME, with one of {', '.join(NAMES)}.")
        return cls(pairs, order, platform)

    def named(self, row: Mapping[str, Any]) -> Fields | None:
        """A table's row under our names. None if it has no text."""
        sources = _sources(tuple(row), self.given, False)
        return {ours: row[name] for ours, name in sources.items()} if "text" in sources else None

    def has_text(self, value: Fields) -> bool:
        name = _sources(tuple(value), self.given, True).get("text")
        return name is not None and isinstance(value[name], str)

    def id_in(self, row: Fields, name: str) -> str:
        return _undressed((self.named(row) or {}).get(name, "").strip())

    def check(self, header: Fields, source: str) -> None:
        """Stops at a table whose rows would all be read wrongly."""
        sources = _sources(tuple(header), self.given, False)
        for ours, name in self.given:
            if _plain(sources.get(ours, "")) != _plain(name):
                raise UserError(f"{source} has no column {name!r}. It has {list(header)[:40]}.")
        if "id" not in sources and sources.keys() & _LINKS:
            raise UserError(f"{source} has replies and no id. Name its column: --column id=NAME")

    def _completed(self, fields: Fields) -> Fields:
        if (clock := fields.pop(_CLOCK, None)) and ":" not in str(fields.get("created_at") or ":"):
            fields["created_at"] = f"{fields['created_at']} {clock}"
        for name in ("created_at", "edited_at") if self.order else ():
            if time := read_time(fields.get(name), self.order):
                fields[name] = time.isoformat()
        if "deleted" in fields:
            fields["deleted"] = str(fields["deleted"]).lower() in ("true", "yes", "1")
        if self.platform and not fields.get("platform"):
            fields["platform"] = self.platform
        return fields

    def of_object(self, value: Any) -> Iterator[Fields]:
        """The value itself, if it is in our format already."""
        if not isinstance(value, dict):
            raise BadRecordError(f"{json_type(value)}, where an object is expected")
        renamed = {
            ours: value[name]
            for ours, name in _sources(tuple(value), self.given, True).items()
            if ours != name
            and not isinstance(value[name], dict | list)
            and (ours == "deleted" or not isinstance(value[name], bool))
        }
        is_ours = not (renamed or self.order or self.platform or "deleted" in value)
        yield value if is_ours else self._completed(value | renamed)

    def of_row(self, row: Fields) -> Iterator[Fields]:
        """From text alone. A row with no column of ids is named by what it says."""
        fields, cells = {}, self.named(row) or {}
        if (shown := cells.get("visibility", "").strip().lower()) not in (*PUBLIC, *_EMPTY):
            yield {"visibility": shown[:20]}
            return
        for name, cell in cells.items():
            cell = cell.strip() if cell.isascii() else read_decoded(name, cell).strip()
            if name == "text" or (cell if name == "id" else cell.lower() not in _EMPTY):
                fields[name] = cell[1:] if _GUARDED.match(cell) else cell
            elif name == "id":
                raise BadRecordError("no id")
        if "id" not in fields:
            said = repr([fields.get(name) for name in ("text", "author", "created_at", "url")])
            fields["id"] = hashlib.sha256(said.encode()).hexdigest()[:16]
        for name in ("id", "author_id", *_LINKS):
            if name in fields:
                fields[name] = _undressed(fields[name])
            # Among long ids, 0 is how some exports write "none".
            if name != "id" and fields.get(name) == "0" and len(fields["id"]) > 5:
                del fields[name]
        if fields["text"].startswith("<p>") and fields["text"].endswith("</p>"):
            fields["text"] = from_html(fields["text"])
        yield self._completed(fields)
