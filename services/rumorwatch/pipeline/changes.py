"""Which posts, conversations and claims a batch has changed, for the rules to look at."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime

from rumorwatch.pipeline.alerting import Changes, Touch
from rumorwatch.pipeline.following import Moved
from rumorwatch.pipeline.labelling import Conversation
from rumorwatch.posts import Key, Post
from rumorwatch.store import conversations as conversation_rows
from rumorwatch.store import members
from rumorwatch.store import posts as post_rows
from rumorwatch.store.database import Connection


def _note(touched: dict[int, Touch | None], ref: int | None, touch: Touch) -> None:
    if ref:
        touched[ref] = touch | (touched.get(ref) or touch)


def changes_of(
    db: Connection,
    changed: Mapping[Key, Post],
    edited: Collection[Key],
    relabelled: Collection[Key],
    conversations: Mapping[Key, Conversation],
    regrouped: Moved,
) -> Changes:
    roots = {key: each.root for key, each in conversations.items() if each.root}
    numbers = post_rows.numbers(db, {*relabelled, *roots.values()})
    talks = conversation_rows.numbers(db, conversations)
    claims = members.claims_of(db, numbers.values())
    found = Changes(
        posts=dict.fromkeys(numbers[key] for key in relabelled),
        claims=dict.fromkeys(regrouped.claims),
        moved={numbers[key] for key, post in changed.items() if not post.deleted} | regrouped.posts,
        edited={numbers[key] for key in edited if not changed[key].deleted},
        erases=any(changed[key].deleted for key in edited),
    )
    insults = conversation_rows.insults_among(db, found.edited)
    now = datetime.now(UTC)
    for key, post in changed.items():
        if post.deleted:
            if post.conversation:
                found.conversations.setdefault(talks[post.conversation])
            continue
        number, own = numbers[key], Touch(post.at or now, post.live, key in edited)
        _note(found.posts, number, own)
        _note(found.claims, claims.get(number), own)
        if talk := post.conversation:
            _note(found.conversations, talks[talk], own._replace(edited=number in insults))
            if talk in roots:
                _note(found.claims, claims.get(numbers[roots[talk]]), own._replace(edited=False))
    return found
