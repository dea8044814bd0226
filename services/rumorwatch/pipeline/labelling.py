"""Labels of posts in context, and the rumor probability of conversations."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

import numpy as np

from rumorwatch.posts import Key, Post
from rumorwatch_models.arrays import Array, texts_array
from rumorwatch_models.claims.grouping import is_checkable
from rumorwatch_models.claims.matcher import Matcher
from rumorwatch_models.labels import ROLES, STANCES, Place
from rumorwatch_models.serving.interface import Inference
from rumorwatch_models.swearing import without_swearing
from rumorwatch_models.text import READ_CHARACTERS, clean, words

_T = TypeVar("_T")
_CHUNK = 2_048
# The abuse score from which a post is read again without its swearing.
_OFFENSIVE = 0.5
_OWN_CLAIM = 0.5


@dataclass(frozen=True, slots=True)
class Encoded:
    post: Post
    vector: Array


@dataclass(frozen=True, slots=True)
class Labels:
    is_root: bool
    # None while the root is unknown.
    stance: str | None
    stance_probability: float | None
    # These are None for a post with nothing to read.
    topic: str | None
    discourse: str | None
    role: int
    abuse: float | None
    hostility: float | None
    checkable: float | None

    def corrected(self, corrections: Mapping[str, str] | None) -> "Labels":
        labels = self
        if corrections and self.stance and (stance := corrections.get("stance")):
            labels = replace(labels, stance=stance, stance_probability=1.0)
        if corrections and (abuse := corrections.get("abuse")):
            labels = replace(labels, abuse=float(abuse == "yes"), hostility=float(abuse == "yes"))
        return labels


@dataclass(slots=True)
class Conversation:
    platform: str
    id: str
    root_id: str | None = None
    posts: int = 0
    # Replies by stance, in the order of STANCES.
    tally: list[int] = field(default_factory=lambda: [0] * len(STANCES))
    # Replies by discourse role.
    roles: list[int] = field(default_factory=lambda: [0] * ROLES)
    rumor: float | None = None

    @property
    def root(self) -> Key | None:
        return (self.platform, self.root_id) if self.root_id else None

    @property
    def is_doubted_rumor(self) -> bool:
        """Its root then makes a claim, whether or not it reads as worth checking."""
        doubts = self.tally[STANCES.index("deny")] + self.tally[STANCES.index("query")]
        return (self.rumor or 0) >= 0.5 and doubts >= 2

    def count(self, labels: Labels | None, times: int) -> None:
        """Adds a post's labels to the tally, or with -1 takes back the ones it had."""
        if labels and labels.stance and not labels.is_root:
            self.tally[STANCES.index(labels.stance)] += times
            self.roles[labels.role] += times


def is_readable(text: str) -> bool:
    """Whether it has more than links and names. A post with only a picture has not."""
    return bool(clean(text).replace("http", "").strip("@ \t\r\n"))


def makes_claim(matcher: Matcher, post: Post, labels: Labels) -> bool:
    """A quote that denies or questions is about its original's claim, as is a slight one."""
    if labels.checkable is None:
        return False
    if post.original_id and not post.is_repost:
        asserts = matcher.read(post.text[:READ_CHARACTERS]).side == "asserts"
        return asserts and labels.checkable >= _OWN_CLAIM
    return is_checkable(matcher, post.text, labels.checkable)


def chunks(items: Sequence[_T], size: int = _CHUNK) -> Iterator[Sequence[_T]]:
    """Pieces small enough to hold with their vectors, however large a conversation or file is."""
    return (items[start : start + size] for start in range(0, len(items), size))


def encode_each(models: Inference, posts: Sequence[Post]) -> list[Encoded]:
    """One pass of the encoder for each distinct text."""
    if not posts:
        return []
    texts = [post.text[:READ_CHARACTERS] for post in posts]
    distinct = texts_array(dict.fromkeys(texts))
    vectors = dict(zip(distinct, models.encode(distinct).vectors, strict=True))
    return [Encoded(post, vectors[text]) for post, text in zip(posts, texts, strict=True)]


def encode(models: Inference, posts: Sequence[Post]) -> dict[Key, Encoded]:
    return {each.post.key: each for each in encode_each(models, posts)}


class Context(NamedTuple):
    """What `Inference.label` is asked."""

    texts: Array
    vectors: Array
    places: Array


def _root_ids(
    posts: Sequence[Encoded], conversations: Mapping[Key, Conversation]
) -> list[str | None]:
    return [conversations[key].root_id if (key := own.post.conversation) else None for own in posts]


def in_context(
    posts: Sequence[Encoded],
    known: Mapping[Key, Encoded],
    conversations: Mapping[Key, Conversation],
) -> Context:
    texts = np.full((len(posts), 3), "", object)
    vectors = np.zeros((len(posts), 3, len(posts[0].vector)), np.float16)
    places = np.full(len(posts), Place.DEEPER, np.int64)
    roots = _root_ids(posts, conversations)
    for row, (own, root_id) in enumerate(zip(posts, roots, strict=True)):
        post, parent = own.post, None
        root = known[post.platform, root_id] if root_id else None
        if post.id == root_id:
            places[row], root = Place.ROOT, None
        elif post.parent_id in (None, root_id):
            places[row] = Place.REPLY_TO_ROOT
        elif post.conversation and post.parent:
            parent = known.get(post.parent)
            # Context stays within the conversation, whose lock is what keeps labels current.
            if parent and parent.post.conversation_id != post.conversation_id:
                parent = None
        for column, part in enumerate((own, parent, root)):
            if part:
                texts[row, column] = part.post.text[:READ_CHARACTERS]
                vectors[row, column] = part.vector
    return Context(texts, vectors, places)


def label(
    models: Inference,
    posts: Sequence[Encoded],
    known: Mapping[Key, Encoded],
    conversations: Mapping[Key, Conversation],
) -> list[Labels]:
    """A post's labels follow from itself, and from its parent and root if they are `known`."""
    texts, vectors, places = in_context(posts, known, conversations)
    answer, roots = models.label(texts, vectors, places), _root_ids(posts, conversations)
    hostility = _hostility(models, texts[:, 0], answer.abuse)
    return [
        Labels(
            is_root=bool(places[row] == Place.ROOT),
            stance=STANCES[stance] if roots[row] else None,
            stance_probability=rounded(answer.stances[row, stance]) if roots[row] else None,
            topic=answer.topics[row],
            discourse=answer.roles[row],
            role=int(answer.role_numbers[row]),
            abuse=rounded(answer.abuse[row]),
            hostility=rounded(hostility[row]),
            checkable=rounded(answer.checkable[row]),
        )
        if is_readable(texts[row, 0])
        else Labels(bool(places[row] == Place.ROOT), None, None, None, None, 0, None, None, None)
        for row, stance in enumerate(answer.stances.argmax(1))
    ]


def _hostility(models: Inference, texts: Array, abuse: Array) -> Array:
    """What is left of each abuse score when the post's mere swearing is taken out."""
    milder = {row: without_swearing(texts[row]) for row in np.flatnonzero(abuse >= _OFFENSIVE)}
    hostility = abuse.copy()
    if rows := [row for row, text in milder.items() if text != texts[row]]:
        alone = np.array([(milder[row], "", "") for row in rows], object)
        vectors = models.encode(alone[:, 0]).vectors[:, None].repeat(3, 1)
        again = models.label(alone, vectors, np.full(len(rows), Place.ROOT)).abuse
        hostility[rows] = np.minimum(abuse[rows], again)
    return hostility


def mark_words(
    models: Inference, text: str, topic: str | None, role: str | None
) -> list[tuple[str, str]]:
    """Each word of a post, as a word of its `topic` or of its `discourse` role."""
    if topic is None or role is None:
        return []
    asked = (texts_array([value]) for value in (text[:READ_CHARACTERS], topic, role))
    kinds = ("discourse" if mark == "d" else "topic" for mark in models.mark(*asked).marks[0])
    return list(zip(words(text), kinds, strict=True))


def score_rumors(
    models: Inference, conversations: Iterable[Conversation], known: Mapping[Key, Encoded]
) -> None:
    """Sets `rumor` on each conversation whose root has arrived and can be read."""
    rooted = [(each, known[each.platform, each.root_id]) for each in conversations if each.root_id]
    if rooted:
        roots = np.stack([root.vector for _, root in rooted])
        texts = texts_array(root.post.text[:READ_CHARACTERS] for _, root in rooted)
        tallies = np.array([each.tally + each.roles for each, _ in rooted])
        scores = models.rumor(texts, roots, tallies).probabilities
        for (conversation, root), score in zip(rooted, scores, strict=True):
            conversation.rumor = rounded(score) if is_readable(root.post.text) else None


def rounded(probability: float) -> float:
    return round(float(probability), 4)
