"""What has changed since a round last finished with each subject. It needs no training library."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rumorwatch.inference.active import Pinned
from rumorwatch.store import examples, lessons, rounds
from rumorwatch.store import posts as post_rows
from rumorwatch.store import targets as target_rows
from rumorwatch.store.database import Connection
from rumorwatch.store.rounds import Mark
from rumorwatch.targets import MAX_TARGETS
from rumorwatch_models.adaptation.domains import FEWEST_POSTS
from rumorwatch_models.adaptation.selection import centre, distance
from rumorwatch_models.adaptation.version import TOPICS, subject_of
from rumorwatch_models.encoder.vectors import meanings

# The most posts that a round reads: about one target, and of the whole stream.
POSTS_ON_A_TARGET, POSTS = 1_000, 10_000
# The posts that show where the stream is now, the fewest that do, and how far it must have moved.
_WINDOW, _FEWEST, _DRIFT = 2_000, 500, 0.15


@dataclass(frozen=True)
class Subject:
    name: str
    # A target's name, and its id if it is watched and not only in a file.
    target: str = ""
    watched: int | None = None


@dataclass(frozen=True)
class Work:
    subject: Subject
    why: str
    mark: Mark
    # Whether anything but labels is new.
    restudy: bool


def subjects(db: Connection, labels: dict[str, int]) -> list[Subject]:
    """`labels` counts those of each."""
    watched = {subject_of(name): (name, id_) for name, id_ in target_rows.listed(db).items()}
    filed = {s: (name, None) for s, name in examples.targets(db).items() if s not in watched}
    most = sorted((s for s in filed if labels.get(s, 0) >= FEWEST_POSTS), key=lambda s: -labels[s])
    targets = watched | {subject: filed[subject] for subject in most[:MAX_TARGETS]}
    tasks = map(Subject, (TOPICS, "rumor", "abuse", "stance"))
    return [*tasks, *(Subject(name, *target) for name, target in targets.items())]


def _stream_news(db: Connection, encoder: str, was: Mark) -> tuple[str, Mark]:
    if len(new := lessons.recent(db, _WINDOW, was.get("post", 0))) < _FEWEST:
        return "", was
    vectors = [each.vector for each in post_rows.find_encoded(db, new, encoder)[0].values()]
    if len(vectors) < _FEWEST:
        return "", was
    now, posts = centre(meanings(np.stack(vectors)).astype(float)), len(lessons.recent(db, POSTS))
    mark = {"post": max(new.values()), "centre": now.round(4).tolist(), "posts": posts}
    if "centre" not in was:
        return "a new stream", mark
    if (moved := distance(now, np.array(was["centre"]))) >= _DRIFT:
        return f"the stream has drifted by {moved:.2f}", mark
    return ("the stream has doubled", mark) if posts >= 2 * was["posts"] else ("", was)


def _target_news(db: Connection, target: int, base: str, was: Mark) -> tuple[str, Mark]:
    """Its posts must double, and later turn over ten times, before it is studied again."""
    was = was if was.get("id") == target else {}
    before = was.get("read", 0)
    needed = max(FEWEST_POSTS, 2 * before if before < POSTS_ON_A_TARGET else 10 * POSTS_ON_A_TARGET)
    after = was["post"] if before >= POSTS_ON_A_TARGET else 0
    if was.get("thin"):  # Most were copies.
        needed, after = FEWEST_POSTS, was["post"]
    if (read := lessons.read_since(db, target, base, after, 10 * POSTS_ON_A_TARGET)) < needed:
        return "", was
    mark = {"id": target, "read": read, "post": target_rows.last_post(db)}
    return "many new posts" if was else "a new target", mark


def pending(db: Connection, pinned: Pinned, again: bool = False) -> Iterator[Work]:
    """With `again`, as if no round had ever run."""
    base, labels = pinned.versions.base, lessons.fingerprints(db)
    marks = {} if again else rounds.marks(db, base)
    every = subjects(db, {name: count for name, (count, _) in labels.items()})
    drift = _stream_news(db, pinned.versions.encoder, marks.get(TOPICS, {}).get("stream", {}))
    for subject in every:
        was = marks.get(subject.name, {})
        news, stream = "", was.get("stream", {})
        if subject.name in (TOPICS, "rumor"):
            news, stream = drift
        elif subject.watched:
            news, stream = _target_news(db, subject.watched, base, stream)
        taught = labels.get(subject.name, (0, ""))[1]
        reasons = [news, "new labels" if taught != was.get("labels", "") else ""]
        if why := ", and ".join(filter(None, reasons)):
            yield Work(subject, why, {"stream": stream, "labels": taught}, bool(news) or again)
    for name in sorted(pinned.adaptation.shifts.keys() - {subject.name for subject in every}):
        if marks.get(name) != {}:
            yield Work(Subject(name), "no longer watched", {}, restudy=True)
