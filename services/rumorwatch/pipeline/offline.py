"""The pipeline's steps on posts held in memory, with no servers."""

from collections.abc import Container, Iterator, Mapping, Sequence
from typing import NamedTuple

from tqdm import tqdm

from rumorwatch.pipeline import labelling, threads
from rumorwatch.pipeline.labelling import Conversation, Encoded, Labels, chunks
from rumorwatch.pipeline.sightings import sightings
from rumorwatch.pipeline.watchlist import Watchlist
from rumorwatch.posts import Key, Post
from rumorwatch_models.claims.grouping import Claim, Claims, is_checkable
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


def _claims(
    matcher: Matcher, posts: Sequence[Encoded], checkable: Container[Key | None]
) -> Iterator[tuple[int | None, str | None]]:
    claims, numbers = Claims(matcher), dict[Claim, int]()
    for some in chunks(posts):
        for placed in claims.place(sightings(some, checkable)):
            yield (
                (numbers.setdefault(placed.claim, len(numbers) + 1), placed.side)
                if placed
                else (None, None)
            )


def label_all(
    models: Inference,
    matcher: Matcher,
    unplaced: Mapping[Key, Post],
    targets: Sequence[str] = (),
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
        if is_checkable(matcher, post.text, own.checkable)
    }
    doubted = {each.root for each in conversations.values() if each.is_doubted_rumor}
    claims = _claims(matcher, list(known.values()), checkable | doubted)
    sides = _sides(models, list(known.values()), targets)
    for post, own, claim in zip(posts, labels, claims, strict=True):
        rooted = conversations[post.conversation] if post.conversation and own.is_root else None
        toward = {name: sides.get((post.key, name), "none") for name in targets}
        yield Labelled(post, own, rooted, toward, *claim)
