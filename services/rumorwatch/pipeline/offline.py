"""The pipeline's steps on posts held in memory, with no servers."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from tqdm import tqdm

from rumorwatch.pipeline import labelling, threads
from rumorwatch.pipeline.following import side_after
from rumorwatch.pipeline.labelling import Conversation, Encoded, Labels, chunks, is_readable
from rumorwatch.pipeline.sightings import sightings
from rumorwatch.pipeline.watchlist import Watchlist
from rumorwatch.posts import Deletion, Key, Post
from rumorwatch_models.claims.grouping import Claim, Claims
from rumorwatch_models.claims.matcher import Matcher
from rumorwatch_models.serving.interface import Inference


class Labelled(NamedTuple):
    post: Post
    labels: Labels
    # Only a root has it.
    conversation: Conversation | None
    targets: dict[str, str]
    claim_id: int | None
    claim_side: str | None

    @property
    def stance_reason(self) -> str | None:
        post = self.post
        if self.labels.stance or is_readable(post.text):
            return None if self.labels.stance else "root_unknown"
        return "deleted" if post.deleted else "repost" if post.is_repost else "unread"


def _sides(
    models: Inference, posts: Sequence[Encoded], targets: Sequence[str]
) -> dict[tuple[Key, str], str]:
    """The stance of each post that is about a target."""
    if not targets:
        return {}
    watchlist, versions, sides = Watchlist(models), models.pin(), {}
    # Copies of a post stand together, so that they are read once.
    pairs = sorted(watchlist.find(posts, targets, versions), key=lambda pair: pair[0].post.text)
    with tqdm(total=len(pairs), desc="targets", unit="post", leave=False, disable=None) as progress:
        for some in chunks(pairs, 512):
            for (each, name), answer in zip(
                some, watchlist.reread(some, models, versions), strict=True
            ):
                sides[each.post.key, name] = answer.stance
            progress.update(len(some))
    return sides


class Grouping:
    """Claims in memory, numbered from `first`."""

    def __init__(self, matcher: Matcher, first: int = 1) -> None:
        self._matcher, self._claims, self._numbers = matcher, Claims(matcher), dict[Claim, int]()
        self._first = first

    @property
    def next(self) -> int:
        return self._first + len(self._numbers)

    def place(
        self, posts: Sequence[Encoded], checkable: Container[Key | None]
    ) -> dict[Key, tuple[int, str]]:
        """The claim and side of each post that has one."""
        found: dict[Key, tuple[int, str]] = {}
        followers = defaultdict[Key | None, list[Post]](list)
        for some in chunks(posts):
            for each, placed in zip(
                some, self._claims.place(sightings(some, checkable)), strict=True
            ):
                if placed:
                    number = self._numbers.setdefault(placed.claim, self.next)
                    found[each.post.key] = number, placed.side
                elif each.post.original and not each.post.deleted:
                    followers[each.post.original].append(each.post)
        pending = [key for key in found if key in followers]
        while pending:
            number, side = found[original := pending.pop()]
            for post in followers.pop(original, ()):
                found[post.key] = number, side_after(self._matcher, post.text, post.is_repost, side)
                pending.append(post.key)
        return found


def label_all(
    models: Inference,
    matcher: Matcher,
    unplaced: Mapping[Key, Post],
    targets: Sequence[str] = (),
    grouping: Grouping | None = None,
) -> Iterator[Labelled]:
    """Each post in the order given."""
    posts = list(threads.place(unplaced, {}).values())
    roots = threads.choose_roots(posts, {})
    keys = dict.fromkeys(key for post in posts if (key := post.conversation))
    conversations = {key: Conversation(*key, roots.get(key)) for key in keys}

    known: dict[Key, Encoded] = {}
    with tqdm(total=len(posts), unit="post", leave=False, disable=None) as progress:
        for some in chunks(posts):
            known |= labelling.encode(models, some)
            progress.update(len(some))
    labels = [
        labels
        for encoded in chunks(list(known.values()))
        for labels in labelling.label(models, encoded, known, conversations)
    ]
    for post, own in zip(posts, labels, strict=True):
        if post.conversation:
            conversations[post.conversation].count(own, 1)

    for scored in chunks(list(conversations.values())):
        labelling.score_rumors(models, scored, known)
    checkable = {
        post.key
        for post, own in zip(posts, labels, strict=True)
        if labelling.makes_claim(matcher, post, own)
    }
    doubted = {each.root for each in conversations.values() if each.is_doubted_rumor}
    claims = (grouping or Grouping(matcher)).place(list(known.values()), checkable | doubted)
    sides = _sides(models, list(known.values()), targets)
    originals = {post.original for post in posts if post.is_repost and not post.text}
    lent = {post.key: own for post, own in zip(posts, labels, strict=True) if post.key in originals}
    for post, own in zip(posts, labels, strict=True):
        claim = claims.get(post.key, (None, None))
        if post.is_repost and not post.text and post.original and post.original in lent:
            own = replace(
                lent[post.original], is_root=own.is_root, stance=None, stance_probability=None
            )
        rooted = conversations[post.conversation] if post.conversation and own.is_root else None
        toward = {name: sides.get((post.key, name), "none") for name in targets}
        yield Labelled(post, own, rooted, toward, *claim)


def without_deleted(posts: Mapping[Key, Post], deletions: set[Deletion]) -> dict[Key, Post]:
    """The second pass reaches the reposts of a deleted account's posts."""
    left = dict(posts)
    for _ in range(2 if deletions else 0):
        gone = [post for post in left.values() if not deletions.isdisjoint(post.names)]
        left |= {post.key: post.erased() for post in gone}
        deletions = {Deletion(post.platform, "post", post.id) for post in gone}
    return left


class Window:
    """Labels an endless stream a batch at a time, in the context of its latest posts."""

    def __init__(
        self, models: Inference, matcher: Matcher, targets: Sequence[str], size: int
    ) -> None:
        self._models, self._matcher, self._targets, self._size = models, matcher, targets, size
        self._grouping, self._labelled = Grouping(matcher), 0
        self.posts = dict[Key, Post]()

    def label(self, changed: dict[Key, Post], deletions: set[Deletion]) -> list[Labelled]:
        changed = threads.place(changed, self.posts)
        near = (key for p in changed.values() for key in (p.conversation, p.parent, p.original))
        context = {key: self.posts[key] for key in near if key and key in self.posts}
        posts = without_deleted(context | changed, deletions)
        every = label_all(self._models, self._matcher, posts, self._targets, self._grouping)
        found = [each for each in every if each.post.key in changed]
        self.posts |= posts
        self._labelled += len(changed)
        if self._labelled > self._size:
            self.posts = dict(list(self.posts.items())[-2 * self._size :])
            self._grouping, self._labelled = Grouping(self._matcher, self._grouping.next), 0
        return found
