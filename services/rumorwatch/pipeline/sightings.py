"""Posts as grouping sees them."""

from collections.abc import Container, Sequence

import numpy as np

from rumorwatch.pipeline.labelling import Conversation, Encoded, encode_each, label
from rumorwatch.posts import Key, Post
from rumorwatch_models.claims.grouping import Sighting
from rumorwatch_models.claims.marks import marks
from rumorwatch_models.encoder.vectors import meanings
from rumorwatch_models.serving.interface import Inference
from rumorwatch_models.text import READ_CHARACTERS


def sightings(posts: Sequence[Encoded], checkable: Container[Key | None]) -> list[Sighting]:
    if not posts:
        return []
    found = []
    for each, vector in zip(posts, meanings(np.stack([p.vector for p in posts])), strict=True):
        post, text = each.post, each.post.text[:READ_CHARACTERS]
        found.append(Sighting(text, vector, post.at, post.key in checkable, marks(text)))
    return found


def on_their_own(models: Inference, posts: Sequence[Post]) -> list[Sighting]:
    """For posts that are not in a stream. Being worth checking does not depend on context."""
    if not (encoded := encode_each(models, posts)):
        return []
    conversations = {key: Conversation(*key) for post in posts if (key := post.conversation)}
    labels = label(models, encoded, {}, conversations)
    return [
        seen._replace(probability=own.checkable or 0)
        for seen, own in zip(sightings(encoded, ()), labels, strict=True)
    ]
