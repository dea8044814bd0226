"""Stored posts, labels and files, as the lessons that a round learns from."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import cast

import numpy as np

from rumorwatch.adaptation.noticing import POSTS, POSTS_ON_A_TARGET, Subject, subjects
from rumorwatch.inference.active import Pinned
from rumorwatch.pipeline import labelling
from rumorwatch.pipeline.labelling import Context, chunks
from rumorwatch.pipeline.vectors import recall
from rumorwatch.posts import Key
from rumorwatch.store import conversations as conversation_rows
from rumorwatch.store import examples, lessons
from rumorwatch.store import posts as post_rows
from rumorwatch.store.database import Database
from rumorwatch_models.adaptation.domains import FEWEST_POSTS, LABELS, Domain, Task, distinct
from rumorwatch_models.adaptation.rows import Rows, evidence_of
from rumorwatch_models.arrays import Array, texts_array
from rumorwatch_models.encoder.vectors import TRAITS
from rumorwatch_models.labels import ROLES, STANCES, Place
from rumorwatch_models.targets.names import spoken

# The most rows of one subject: from the stream, from moderators, and from files.
_STREAM, _TAUGHT, _FILED = 2_000, 4_000, 4_000
# Of the team's other targets, those with most labels are sources, with this many rows of each.
_OTHER_TARGETS, _ROWS_OF_ANOTHER = 20, 400
_KINDS = {"rumor": "root", "stance": "reply", "abuse": "post"}


def task_of(subject: Subject) -> Task:
    return cast(Task, subject.name.partition(" ")[0])


class Gatherer:
    """The models are asked outside any transaction, since they may take minutes."""

    def __init__(self, database: Database, pinned: Pinned) -> None:
        self._database, self._pinned = database, pinned
        self._models, self._base = pinned.models.adapted(None), pinned.versions.base
        # For each source, the time of its newest label.
        self.newest: dict[Domain, float] = {}

    def named(self, subject: Subject) -> Array:
        return np.asarray(self._models.encode(texts_array([spoken(subject.target)])).vectors[0])

    def _in_context(self, keys: Sequence[Key]) -> tuple[Context, Array]:
        """Also the tallies of their conversations."""
        models, versions = self._models, self._pinned.versions
        with self._database.transaction() as db:
            known = recall(db, models, set(keys), versions)
            posts = [known[key] for key in keys]
            talks = conversation_rows.find(db, {k for p in posts if (k := p.post.conversation)})
            around = {*(each.root for each in talks.values()), *(p.post.parent for p in posts)}
            known |= recall(db, models, {key for key in around if key} - known.keys(), versions)
        counts = {key: each.tally + each.roles for key, each in talks.items()}
        none = [0] * (len(STANCES) + ROLES)
        tallies = [counts[key] if (key := p.post.conversation) else none for p in posts]
        return labelling.in_context(posts, known, talks), np.array(tallies)

    def _evidence(self, subject: Subject, posts: Context, tallies: Array) -> Array:
        task, texts, vectors = task_of(subject), posts.texts[:, 0], posts.vectors[:, 0]
        if task == "target":
            pairs = np.array([(text, subject.target) for text in texts], object)
            both = np.stack([vectors, np.tile(self.named(subject), (len(texts), 1))], 1)
            return self._models.reread(pairs, both).evidence
        if task == "rumor":
            return evidence_of(self._models.rumor(texts, vectors, tallies).probabilities)
        labels = self._models.label(*posts)
        return evidence_of(labels.stances if task == "stance" else labels.abuse)

    def _stored(self, subject: Subject, keys: Sequence[Key]) -> Iterator[Rows]:
        for some in chunks(keys):
            (posts, tallies), evidence = self._in_context(some), {}
            if subject.watched:
                with self._database.transaction() as db:
                    numbers = post_rows.numbers(db, some)
                    read = lessons.evidence(db, subject.watched, self._base, [*numbers.values()])
                evidence = {n: read[numbers[k]] for n, k in enumerate(some) if numbers[k] in read}
            if unread := [row for row in range(len(some)) if row not in evidence]:
                asked = Context(*(column[unread] for column in posts)), tallies[unread]
                evidence |= zip(unread, self._evidence(subject, *asked), strict=True)
            ordered = np.stack([evidence[row] for row in range(len(some))])
            classes = len(LABELS[task_of(subject)])
            yield Rows(posts.texts[:, 0], posts.vectors[:, 0], ordered, classes)

    def stream(self, subject: Subject) -> tuple[Rows | None, Array]:
        """Distinct recent posts that the subject's head answers for, and their numbers."""
        with self._database.transaction() as db:
            if subject.watched:
                found = lessons.about(db, subject.watched, self._base, POSTS_ON_A_TARGET)
            else:
                found = (
                    {} if subject.target else lessons.recent(db, _STREAM, 0, _KINDS[subject.name])
                )
        if not found:
            return None, np.zeros(0, int)
        rows = Rows.joined(list(self._stored(subject, list(found))))
        kept = distinct(rows.meanings)
        return rows[kept], np.array(list(found.values()))[kept]

    def conversation(self) -> tuple[Array, Array, Array]:
        """Distinct recent posts: texts in context, meanings, and the active topics."""
        with self._database.transaction() as db:
            keys = list(lessons.recent(db, POSTS))
        parts = []
        for some in chunks(keys):
            posts = self._in_context(some)[0]
            topics = self._pinned.models.label(*posts).topics
            parts.append((posts.texts, posts.vectors[:, 0, :-TRAITS].astype(np.float32), topics))
        texts, meanings, topics = map(np.concatenate, zip(*parts, strict=True))
        kept = distinct(meanings)
        return texts[kept], meanings[kept], topics[kept]

    def _filed(self, subject: Subject, most: int) -> list[examples.Stored]:
        with self._database.transaction() as db:
            stored = {row.id: row for row in examples.load(db, subject.name, self._base, most)}
        for some in chunks([row for row in stored.values() if not row.features], 256):
            texts = np.array([(row.example.text, "", row.example.root) for row in some], object)
            read, places = np.unique(texts, return_inverse=True)
            vectors = self._models.encode(read).vectors[places.reshape(texts.shape)]
            posts = Context(texts, vectors, np.where(texts[:, 2], Place.REPLY_TO_ROOT, Place.ROOT))
            tallies = np.zeros((len(some), len(STANCES) + ROLES), np.int64)
            evidence = self._evidence(subject, posts, tallies)
            found = list(zip([row.id for row in some], vectors[:, 0], evidence, strict=True))
            stored |= {row: stored[row]._replace(features=(v, e)) for row, v, e in found}
            with self._database.transaction() as db:
                examples.save_features(db, self._base, found)
        return list(stored.values())

    def own(self, subject: Subject, learned: dict[str, float], most: int = 0) -> list[Domain]:
        """A domain for each file and moderator, and one more for a moderator's new labels.

        `learned` says how far the active model has learned from each.
        """
        labels, domains = LABELS[task_of(subject)], []

        def add(name: str, rows: Rows, values: list[str], batches: list[int], at: float) -> None:
            numbers, fresh = np.array(list(map(labels.index, values))), at > learned.get(name, 0)
            domain = Domain(name, rows, numbers, np.array(batches), fresh)[distinct(rows.meanings)]
            domains.append(domain)
            self.newest[domain] = at

        with self._database.transaction() as db:
            taught = lessons.taught(db, subject.name, most or _TAUGHT)

        def source(label: lessons.Taught) -> tuple[str, bool]:
            name = f"moderator {label.moderator}"
            return name, label.at > learned.get(name, 0)

        for (name, _), group in groupby(sorted(taught, key=source), source):
            _, posts, values, times, batches = map(list, zip(*group, strict=True))
            add(name, Rows.joined(list(self._stored(subject, posts))), values, batches, max(times))
        filed = sorted(self._filed(subject, most or _FILED), key=lambda row: row.file)
        for file, same in groupby(filed, lambda row: row.file):
            ids, _, times, read, features = map(list, zip(*same, strict=True))
            vectors, evidence = map(np.stack, zip(*features, strict=True))
            rows = Rows(texts_array(each.text for each in read), vectors, evidence, len(labels))
            add(f"file {file}", rows, [each.value for each in read], ids, times[0])
        return domains

    @cached_property
    def labelled_targets(self) -> dict[str, Domain]:
        """The team's labels on each target, as a source for the others."""
        with self._database.transaction() as db:
            counts = {name: count for name, (count, _) in lessons.fingerprints(db).items()}
            every = [each for each in subjects(db, counts) if each.target]
        sources = {}
        for subject in sorted(every, key=lambda s: -counts.get(s.name, 0))[:_OTHER_TARGETS]:
            if counts.get(subject.name, 0) >= FEWEST_POSTS:
                parts = self.own(subject, {}, _ROWS_OF_ANOTHER)
                whole = Domain.joined(f"your labels on {subject.target}", parts)
                sources[subject.name] = replace(
                    whole, target=subject.target, named=self.named(subject)
                )
        return sources
