"""Which records of a batch change anything: new posts, later edits and deletions."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property

from rumorwatch.errors import BadRecordError
from rumorwatch.posts import Deletion, Key, Post, read_deletions, read_post
from rumorwatch.records import PUBLIC, DeadLetter, Record

CONTRADICTION = "this id is already held"
_NEVER = datetime.min.replace(tzinfo=UTC)


@dataclass
class Intake:
    """Posts that were read, in order, and what became of the other records."""

    read: list[tuple[Record, Post]] = field(default_factory=list)
    letters: list[DeadLetter] = field(default_factory=list)
    deletions: list[Deletion] = field(default_factory=list)
    # The records that are only deletions.
    notices: list[Record] = field(default_factory=list)
    private: int = 0

    @cached_property
    def names(self) -> set[Deletion]:
        return {name for _, post in self.read for name in post.names}

    @property
    def imports(self) -> set[str]:
        records = (*(record for record, _ in self.read), *(each.record for each in self.letters))
        return {record.import_name for record in records} - {""}

    def brought(self, letters: Iterable[DeadLetter]) -> dict[str, set[Key]]:
        """Each import's posts. A record that contradicts a post has no hold on it."""
        refused = {(each.record.source, each.record.position, each.id) for each in letters}
        found = defaultdict[str, set[Key]](set)
        for record, post in self.read:
            if record.import_name and (record.source, record.position, post.id) not in refused:
                found[record.import_name].add(post.key)
        return found

    def add(self, record: Record) -> None:
        fields = record.fields()
        self.deletions += (deletions := read_deletions(fields))
        is_public = str(fields.get("visibility") or "public").lower() in PUBLIC
        if deletions and not (is_public and isinstance(fields.get("text"), str)):
            self.notices.append(record)
        elif is_public:
            self.read.append((record, read_post(fields, record.notify)))
        else:
            self.private += 1


def read_batch(records: Iterable[Record]) -> Intake:
    intake = Intake()
    for record in records:
        try:
            intake.add(record)
        except BadRecordError as error:
            intake.letters.append(DeadLetter.of(record, str(error)))
    return intake


def changes(
    intake: Intake, known: Mapping[Key, Post], deleted: Container[Deletion] = ()
) -> tuple[dict[Key, Post], list[DeadLetter]]:
    """The posts to write, given those already known, and every dead letter of the batch."""
    changed: dict[Key, Post] = {}
    letters = list(intake.letters)
    for record, post in intake.read:
        held = changed.get(post.key) or known.get(post.key)
        try:
            if held and held.deleted:
                continue
            if deleted and any(name in deleted for name in post.names):
                latest = (held or post).erased()
            else:
                latest = _latest(held, post) if held else post
        except BadRecordError as error:
            letters.append(DeadLetter.of(record, str(error)))
            continue
        if latest != held:
            changed[post.key] = latest
    return changed, sorted(letters, key=lambda letter: letter.record.position)


def _fuller(held: Post, new: Post) -> Post:
    """Of two copies of one edit. A repost that is only a link to its original has it all."""
    return max(held, new, key=lambda p: (p.is_repost and not p.text, len(p.text), p.text))


def _latest(held: Post, new: Post) -> Post:
    """The latest edit wins. A record that contradicts the post is refused, not dropped unseen."""
    conversations = {held.conversation_id, new.conversation_id} - {None}
    if held.parent_id != new.parent_id or len(conversations) > 1:
        raise BadRecordError(f"{CONTRADICTION}, with another parent or conversation")
    held_at, new_at = held.edited_at or _NEVER, new.edited_at or _NEVER
    edit = new if new_at > held_at else held
    if held_at == new_at and held.text != new.text:
        if not new.is_snapshot or len({held.uri, new.uri} - {None}) > 1:
            raise BadRecordError(
                f"{CONTRADICTION}, with other text; an edit needs a later edited_at"
            )
        edit = _fuller(held, new)
    tied = held if held.original_id else new
    return replace(
        held,
        text=edit.text,
        edited_at=edit.edited_at,
        edit_ids=sorted({*(held.edit_ids or ()), *(new.edit_ids or ())}) or None,
        live=edit.live,
        conversation_id=held.conversation_id or new.conversation_id,
        original_id=tied.original_id,
        is_repost=tied.is_repost,
    )
