"""A repost is in its original's claim, and so is a quote that makes no claim of its own."""

from collections.abc import Collection
from typing import NamedTuple

from rumorwatch.store import members
from rumorwatch.store.database import Connection
from rumorwatch_models.claims.matcher import Matcher
from rumorwatch_models.claims.wording import Side
from rumorwatch_models.text import READ_CHARACTERS

_OPPOSITE: dict[str, Side] = {"asserts": "disputes", "disputes": "asserts"}


class Moved(NamedTuple):
    posts: set[int]
    claims: set[int]


def side_after(matcher: Matcher, text: str, is_repost: bool, original: str) -> str:
    """To reject a post is to take the other side. To pass it on, with any words, is to take its."""
    own = "asserts" if is_repost else matcher.read(text[:READ_CHARACTERS]).side
    if own == "disputes":
        return _OPPOSITE.get(original, "questions")
    return original if own == "asserts" else own


def follow(db: Connection, matcher: Matcher, posts: Collection[int]) -> Moved:
    """Places these posts and all that repost or quote them. It needs the claims' lock."""
    moved = Moved(set(), set())
    while posts:
        wanted = {}
        for each in members.followers(db, posts):
            side = each.side and side_after(matcher, each.text, each.is_repost, each.side)
            if each.post not in moved.posts and (each.claim, side) != (each.was, each.former_side):
                wanted[each.post] = each._replace(side=side)
        if not (posts := list(wanted)):
            break
        left = [each.post for each in wanted.values() if each.was]
        joined = [(e.post, e.claim, e.side, e.at) for e in wanted.values() if e.claim and e.side]
        with members.recounted(db, left, posts):
            members.remove(db, left)
            members.add(db, joined, follows=True)
        moved.posts.update(posts)
        moved.claims.update(c for each in wanted.values() for c in (each.was, each.claim) if c)
    if moved.claims:
        members.set_times(db, moved.claims)
    return moved
