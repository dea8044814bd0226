"""Which records of a batch change anything: new posts and later edits."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from rumorwatch.errors import BadRecordError
from rumorwatch.posts import Key, Post, read_post
from rumorwatch.records import DeadLetter, Record

CONTRADICTION = "this id is already held"
_NEVER = datetime.min.replace(tzinfo=UTC)


@dataclass
class Intake:
    """Posts that were read, in order, and records that were refused."""

    read: list[tuple[Record, Post]] = field(default_factory=list)
    letters: list[DeadLetter] = field(default_factory=list)


def read_batch(records: Iterable[Record]) -> Intake:
    intake = Intake()
    for record in records:
        try:
            intake.read.append((record, read_post(record)))
        except BadRecordError as error:
            intake.letters.append(DeadLetter(record, str(error)))
    return intake


def changes(intake: Intake, known: Mapping[Key, Post]) -> tuple[dict[Key, Post], list[DeadLetter]]:
    """The posts to write, given those already known, and every dead letter of the batch."""
    changed: dict[Key, Post] = {}
    letters = list(intake.letters)
    for record, post in intake.read:
        held = changed.get(post.key) or known.get(post.key)
        try:
            latest = _latest(held, post) if held else post
        except BadRecordError as error:
            letters.append(DeadLetter(record, str(error)))
            continue
        if latest != held:
            changed[post.key] = latest
    return changed, sorted(letters, key=lambda letter: letter.record.position)


def _latest(held: Post, new: Post) -> Post:
    """The latest edit wins. A record that contradicts the post is refused, not dropped unseen."""
    conversations = {held.conversation_id, new.conversation_id} - {None}
    if held.parent_id != new.parent_id or len(conversations) > 1:
        raise BadRecordError(f"{CONTRADICTION}, with another parent or conversation")
    held_at, new_at = held.edited_at or _NEVER, new.edited_at or _NEVER
    if held_at == new_at and held.text != new.text:
        raise BadRecordError(f"{CONTRADICTION}, with other text; an edit needs a later edited_at")
    edit = new if new_at > held_at else held
    conversation_id = held.conversation_id or new.conversation_id
    latest = replace(held, text=edit.text, edited_at=edit.edited_at, live=edit.live)
    return replace(latest, conversation_id=conversation_id)
