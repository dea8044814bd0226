"""The pipeline's steps on posts held in memory, with no servers."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from tqdm import tqdm

from rumorwatch import alerts
from rumorwatch.pipeline import labelling, threads
from rumorwatch.pipeline.labelling import Conversation, Encoded, Labels, chunks
from rumorwatch.pipeline.watchlist import Watchlist
from rumorwatch.posts import Key, Post
from rumorwatch.settings import AlertSettings
from rumorwatch_models.serving.interface import Inference


class Labelled(NamedTuple):
    post: Post
    labels: Labels
    # Only a root has it.
    conversation: Conversation | None
    targets: dict[str, str]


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
            for (each, name), (side, _) in zip(some, watchlist.reread(some, versions), strict=True):
                sides[each.post.key, name] = side
            progress.update(len(some))
    return sides


def label_all(
    models: Inference,
    unplaced: Mapping[Key, Post],
    settings: AlertSettings,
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

    claim_ids = count(1)
    for scored in chunks(list(conversations.values())):
        labelling.score_rumors(models, scored, known)
        for conversation in scored:
            if alerts.check(conversation, settings):
                conversation.claim_id = next(claim_ids)
    sides = _sides(models, list(known.values()), targets)
    for post, own in zip(posts, labels, strict=True):
        rooted = conversations[post.conversation] if post.conversation and own.is_root else None
        yield Labelled(
            post, own, rooted, {name: sides.get((post.key, name), "none") for name in targets}
        )
