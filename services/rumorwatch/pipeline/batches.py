"""One batch of records, from parsing to its commit."""

import sys
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from rumorwatch.alerts.cases import Alert
from rumorwatch.errors import ContentionError
from rumorwatch.inference.active import Pinned, pin
from rumorwatch.pipeline import intake, labelling, threads
from rumorwatch.pipeline.alerting import Alerter, Changes
from rumorwatch.pipeline.changes import changes_of
from rumorwatch.pipeline.grouping import Grouper, Settled
from rumorwatch.pipeline.labelling import Conversation, Encoded, chunks
from rumorwatch.pipeline.retries import patiently
from rumorwatch.pipeline.vectors import recall, renew_claims
from rumorwatch.pipeline.watchlist import Watchlist
from rumorwatch.posts import Deletion, Key, Post
from rumorwatch.records import DeadLetter, Record
from rumorwatch.store import conversations as conversation_rows
from rumorwatch.store import (
    corrections,
    dead_letters,
    examples,
    imports,
    target_stances,
    tombstones,
)
from rumorwatch.store import labels as label_rows
from rumorwatch.store import posts as post_rows
from rumorwatch.store import targets as target_rows
from rumorwatch.store.database import Connection, Database
from rumorwatch_models.claims.matcher import Matcher
from rumorwatch_models.serving.interface import Inference

_FULL_SWEEP_SECONDS = 600
_ERASED_AT_ONCE = 1_024


@dataclass
class Outcome:
    new: int = 0
    updated: int = 0
    unchanged: int = 0
    deletions: int = 0
    private: int = 0
    undated: int = 0
    letters: list[DeadLetter] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)

    @property
    def counts(self) -> dict[str, int]:
        """What became of the usable records."""
        rare = {name: n for name in ("deletions", "private") if (n := getattr(self, name))}
        return {"new": self.new, "updated": self.updated, "unchanged": self.unchanged} | rare


def _erase_copies(db: Connection, posts: list[Post]) -> None:
    """Of deleted posts, wherever else their text may be, now or later."""
    tombstones.add(db, [Deletion(post.platform, "post", post.id) for post in posts])
    dead_letters.erase(db, [post.id for post in posts])
    examples.erase(db, [post.text for post in posts])


def _lock(
    db: Connection, changed: dict[Key, Post], before: dict[Key, Post]
) -> dict[Key, Conversation]:
    """Locks the conversations and then the stored posts, which must still be as they were read."""
    conversations = conversation_rows.lock(db, changed.values())
    if before and post_rows.find(db, before, lock=True) != before:
        raise ContentionError
    return conversations


@dataclass
class Pipeline:
    """Safe to run on any records, any number of times, in any number of processes at once."""

    database: Database
    models: Inference
    matcher: Matcher
    alerter: Alerter
    stopping: threading.Event = field(default_factory=threading.Event)
    attempts: int = sys.maxsize
    _full_sweep_at: float = 0
    _encoder: str = ""

    @cached_property
    def _watchlist(self) -> Watchlist:
        return Watchlist(self.models)

    @cached_property
    def _grouper(self) -> Grouper:
        return Grouper(self.models, self.matcher)

    def process(self, records: Sequence[Record]) -> Outcome:
        """Returns once everything is committed. Only then may the source forget the records."""
        batch = intake.read_batch(records)
        outcome = patiently(lambda: self._store(batch), self.stopping, self.attempts)
        while patiently(lambda: self._erase(batch), self.stopping, self.attempts):
            pass

        # A reply and its parent may commit at the same moment, neither seeing the other. Each
        # side looks again after its commit, so at least one finds both. Posts that were already
        # stored are swept too: this may be the replay of a batch that died just here.
        near: list[Key] | None = [post.key for _, post in batch.read]
        if time.monotonic() >= self._full_sweep_at:
            near, self._full_sweep_at = None, time.monotonic() + _FULL_SWEEP_SECONDS
        while near != []:
            near, raised = patiently(lambda: self._sweep(near), self.stopping, self.attempts)  # noqa: B023
            outcome.alerts += raised
        return outcome

    def relabel(
        self, db: Connection, posts: dict[Key, Post], correct: Callable[[], None] | None = None
    ) -> None:
        """Labels stored posts again, with all that depends on them, once `correct` has run.

        It pages nobody. Without `correct` only the model is new, which undoes no decision.
        """
        conversations = _lock(db, posts, posts)
        if correct:
            correct()
        quiet = {key: replace(post, live=False) for key, post in posts.items()}
        changes = self._settle(db, quiet, posts, conversations, [], pin(db, self.models))
        self.alerter.review(db, replace(changes, keeps_decisions=not correct))

    def _store(self, batch: intake.Intake) -> Outcome:
        # 1. Decide what changes and encode it, holding no lock: this is the slow part.
        wanted = {post.key for _, post in batch.read}
        wanted |= {post.parent for _, post in batch.read if post.parent and not post.conversation}
        with self.database.transaction() as db:
            tombstones.add(db, batch.deletions)
            imports.ensure(db, batch.imports)
            known, pinned = post_rows.find(db, wanted), pin(db, self.models)
            deleted = tombstones.among(db, batch.names)
        changed, letters = intake.changes(batch, known, deleted)
        changed = threads.place(changed, known)
        before = {key: known[key] for key in changed if key in known}
        new = [post for key, post in changed.items() if key not in before]
        if (encoder := pinned.versions.encoder) != self._encoder:
            renew_claims(self.database, self.models, encoder)
            self._encoder = encoder
        encoded = labelling.encode(self.models, list(changed.values()))

        # 2. Posts, labels, claims, counts, alerts and outgoing messages commit together. A crash
        #    between two parts would leave posts that a replay skips as already done.
        with self.database.transaction() as db:
            dead_letters.save(db, letters)
            _erase_copies(db, [before.get(k, post) for k, post in changed.items() if post.deleted])
            if deleted:
                examples.erase(db, [p.text for _, p in batch.read if deleted.intersection(p.names)])
            changes = self.write(db, changed, before, encoded, pinned)
            for name, keys in batch.brought(letters).items():
                imports.note(db, name, keys)
            raised = self.alerter.review(db, changes)

        unchanged = len(batch.read) + len(batch.letters) - len(letters) - len(changed)
        undated = sum(post.unread_date is not None for post in new)
        others = len(batch.notices), batch.private, undated
        return Outcome(len(new), len(before), unchanged, *others, letters, raised)

    def write(
        self,
        db: Connection,
        changed: dict[Key, Post],
        before: dict[Key, Post],
        encoded: dict[Key, Encoded],
        pinned: Pinned,
    ) -> Changes:
        """New, edited and erased posts, with all that depends on them but the rules."""
        versions = pinned.versions
        missing = [post for key, post in changed.items() if key not in encoded]
        encoded = encoded | labelling.encode(self.models, missing)
        edited = {key for key, old in before.items() if old.content != changed[key].content}
        unread = [encoded[key] for key in changed if key in edited or key not in before]
        targets = target_rows.watched(db)
        about = list(self._watchlist.find(unread, list(targets), versions))
        conversations = _lock(db, changed, before)
        post_rows.insert(db, [post for key, post in changed.items() if key not in before])
        post_rows.update(db, [changed[key] for key in before])
        post_rows.save_vectors(db, list(encoded.values()), versions.encoder)
        corrections.forget(db, edited)
        target_stances.forget(db, edited)
        target_stances.add(db, [(each.post.key, targets[name]) for each, name in about])
        return self._settle(db, changed, before, conversations, unread, pinned)

    def _erase(self, batch: intake.Intake) -> bool:
        """Some of the posts that the batch's deletions name. Says whether there were any.

        It looks for the batch's own posts again: a deletion may have committed beside them.
        """
        with self.database.transaction() as db:
            if not (deletions := {*batch.deletions, *tombstones.among(db, batch.names)}):
                return False
            dead_letters.erase(db, {each.id for each in deletions})
            if before := post_rows.find(db, tombstones.doomed(db, deletions, _ERASED_AT_ONCE)):
                _erase_copies(db, list(before.values()))
                erased = {key: post.erased() for key, post in before.items()}
                self.alerter.review(db, self.write(db, erased, before, {}, pin(db, self.models)))
            return bool(before)

    def _sweep(self, near: list[Key] | None) -> tuple[list[Key], list[Alert]]:
        """Places the waiting replies whose conversation is now known, near these posts or all."""
        with self.database.transaction() as db:
            before, parents = post_rows.find_placeable(db, near)
            if not before:
                return [], []
            placed = threads.place(before, parents)
            conversations = _lock(db, placed, before)
            post_rows.update(db, list(placed.values()))
            changes = self._settle(db, placed, before, conversations, [], pin(db, self.models))
            return list(placed), self.alerter.review(db, changes)

    def _settle(
        self,
        db: Connection,
        changed: dict[Key, Post],
        before: dict[Key, Post],
        conversations: dict[Key, Conversation],
        unread: list[Encoded],
        pinned: Pinned,
    ) -> Changes:
        """Updates all that depends on the changed posts, whose conversations are locked.

        The `unread` among them are new, or have new text.
        """
        if not changed:
            return Changes()
        models, versions, _ = pinned
        for key, post in changed.items():
            if post.conversation and not (key in before and before[key].conversation):
                conversations[post.conversation].posts += 1
        roots = {key: each.root_id for key, each in conversations.items() if each.root_id}
        former = {(key[0], root_id) for key, root_id in roots.items()}
        roots = threads.choose_roots(changed.values(), roots)
        for key, root_id in roots.items():
            conversations[key].root_id = root_id
        rerooted = [key for key, root_id in roots.items() if (key[0], root_id) in changed]

        # A late parent or root reruns only the heads, on stored vectors.
        stale = {*changed, *post_rows.find_dependents(db, changed.values(), rerooted)}
        root_posts = recall(
            db, self.models, {(key[0], root) for key, root in roots.items()}, versions
        )
        checkable: set[Key] = set()
        just_read = {each.post.key for each in unread}
        corrected = corrections.find(db, {*stale, *root_posts} - just_read)
        for keys in chunks(sorted(stale)):
            own = recall(db, self.models, set(keys), versions)
            known = root_posts | own
            parents = {each.post.parent for each in own.values() if each.post.parent}
            known |= recall(db, self.models, parents - known.keys(), versions)
            labels = labelling.label(models, list(own.values()), known, conversations)
            labels = [new.corrected(corrected.get(k)) for k, new in zip(own, labels, strict=True)]
            replaced = label_rows.replace(db, dict(zip(own, labels, strict=True)), versions.labels)
            for (key, each), new in zip(own.items(), labels, strict=True):
                if key in changed and labelling.makes_claim(self.matcher, changed[key], new):
                    checkable.add(key)
                if each.post.conversation:
                    conversations[each.post.conversation].count(replaced.get(key), -1)
                    conversations[each.post.conversation].count(new, 1)

        labelling.score_rumors(models, conversations.values(), root_posts)
        for conversation in conversations.values():
            if conversation.root and (rumor := corrected.get(conversation.root, {}).get("rumor")):
                conversation.rumor = float(rumor == "yes")
        conversation_rows.save(db, list(conversations.values()), versions.labels)
        settled = Settled(conversations, root_posts, former, unread, checkable, before.keys())
        regrouped = self._grouper.settle(db, settled, versions)
        edited = just_read & before.keys()
        return changes_of(db, changed, edited, stale, conversations, regrouped)
