"""The pipeline's steps on posts held in memory, with no servers."""

from collections.abc import Iterator, Mapping
from itertools import count

from tqdm import tqdm

from rumorwatch import alerts
from rumorwatch.pipeline import labelling, threads
from rumorwatch.pipeline.labelling import Conversation, Encoded, Labels, chunks
from rumorwatch.posts import Key, Post
from rumorwatch.settings import AlertSettings
from rumorwatch_models.serving.interface import Inference


def label_all(
    models: Inference, unplaced: Mapping[Key, Post], settings: AlertSettings
) -> Iterator[tuple[Post, Labels, Conversation | None]]:
    """Each post in the order given, with its labels and, for a root, its conversation."""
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
    for post, own in zip(posts, labels, strict=True):
        yield (
            post,
            own,
            conversations[post.conversation] if post.conversation and own.is_root else None,
        )
