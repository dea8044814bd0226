"""A batch's posts into claims, and the alerts on those claims."""

from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

from rumorwatch.alerts import Alert, check
from rumorwatch.pipeline.labelling import Conversation, Encoded
from rumorwatch.pipeline.sightings import sightings
from rumorwatch.pipeline.vectors import recall
from rumorwatch.posts import Key
from rumorwatch.settings import AlertSettings
from rumorwatch.store import alerts as alert_rows
from rumorwatch.store import checks, members
from rumorwatch.store import claims as claim_rows
from rumorwatch.store import posts as post_rows
from rumorwatch.store.database import Connection
from rumorwatch_models.claims.grouping import Claims, Placed, Sighting
from rumorwatch_models.claims.matcher import Matcher
from rumorwatch_models.encoder.vectors import meanings
from rumorwatch_models.serving.interface import Inference, Versions


class Settled(NamedTuple):
    """What labelling a batch has left behind."""

    conversations: Mapping[Key, Conversation]
    roots: Mapping[Key, Encoded]
    former_roots: set[Key]
    # The posts that are new or have new text.
    unread: Sequence[Encoded]
    checkable: set[Key]
    stored_before: Container[Key]


@dataclass(frozen=True)
class Grouper:
    models: Inference
    matcher: Matcher
    settings: AlertSettings
    publish: bool

    def settle(self, db: Connection, batch: Settled, versions: Versions) -> list[Alert]:
        """Returns the new alerts. An alerted root always has a claim, checkable or not."""
        checked = (check(each, self.settings) for each in batch.conversations.values())
        due = {root: alert for alert in checked if alert and (root := alert.conversation.root)}
        fresh = {each.post.key: each for each in batch.unread}
        edited = (
            each.post.conversation for key, each in fresh.items() if key in batch.stored_before
        )
        alerted = {
            batch.conversations[key].root
            for key in alert_rows.alerted(db, set(filter(None, edited)))
        }
        lacking = due.keys() - fresh.keys() - members.by_key(db, due).keys()
        for key, post in sorted(post_rows.find(db, lacking).items()):
            fresh[key] = Encoded(post, batch.roots[key].vector)
        seen = sightings(list(fresh.values()), batch.checkable | due.keys() | alerted)
        self.group(
            db,
            dict(zip(fresh, seen, strict=True)),
            batch.former_roots | batch.roots.keys(),
            versions,
        )
        claims = members.by_key(db, due)
        return alert_rows.save(
            db, [(each, claims[root]) for root, each in due.items()], self.publish
        )

    def group(
        self,
        db: Connection,
        posts: Mapping[Key, Sighting],
        roots: Collection[Key],
        versions: Versions,
    ) -> None:
        """Places new and edited posts, and adds to each claim what changed under its `roots`.

        If any is in a claim, it leaves the claims' lock held.
        """
        numbers = post_rows.numbers(db, {*posts, *roots})
        seen = {numbers[key]: post for key, post in posts.items()}
        belonging = members.claims_of(db, numbers.values())
        left = {post: claim for post, claim in belonging.items() if post in seen}
        marks = {mark for post in seen.values() for mark in post.marks.all}
        checkable = [post for post in seen.values() if post.checkable]
        if not (checkable or belonging or claim_rows.marked(db, marks)):
            return
        # The slow search holds no lock. Under the lock, the claims made since are added to it.
        searched = claim_rows.newest(db)
        distinct = {(p.marks.copy or p.text, p.at and p.at.date()): p for p in checkable}
        near = claim_rows.near(db, list(distinct.values()), versions.encoder)
        claim_rows.lock(db)
        with members.recounted(db, belonging, numbers.values()):
            if left:
                members.remove(db, left)
            marked = claim_rows.marked(db, marks)
            wanted = {*near, *(claim for _, claim in marked)}
            known = claim_rows.load(db, wanted, versions.encoder, after=searched)
            held = ((mark, known[claim]) for mark, claim in marked if claim in known)
            claims = Claims(self.matcher, list(known.values()), held)
            placed = {
                n: p for n, p in zip(seen, claims.place(list(seen.values())), strict=True) if p
            }
            claim_rows.create(db, claims.claims[len(known) :], versions.encoder)
            worded = self._save(db, placed, seen) if placed else []
            if left:
                worded += self._reword(db, left, versions)
        members.set_times(db, {*left.values(), *(cast(int, p.claim.id) for p in placed.values())})
        if worded:
            checks.add(db, worded)

    def _save(
        self, db: Connection, placed: Mapping[int, Placed], seen: Mapping[int, Sighting]
    ) -> list[int]:
        """Returns the claims that have new words."""
        ids = {post: cast(int, each.claim.id) for post, each in placed.items()}
        members.add(db, ((post, ids[post], p.side, seen[post].at) for post, p in placed.items()))
        claim_rows.add_marks(db, ((m, ids[post]) for post, p in placed.items() for m in p.marks))
        wordings = {ids[post]: post for post, each in placed.items() if each.gave_wording}
        claim_rows.set_wordings(db, wordings)
        return list(wordings)

    def _reword(self, db: Connection, left: Mapping[int, int], versions: Versions) -> list[int]:
        """No claim keeps words that their author has edited away."""
        successors = claim_rows.successors(db, set(left.values()), left)
        wordings = {claim: found and found[0] for claim, found in successors.items()}
        claim_rows.set_wordings(db, wordings)
        keys = {claim: found[1] for claim, found in successors.items() if found}
        posts = recall(db, self.models, set(keys.values()), versions)
        vectors = ((claim, meanings(posts[key].vector[None])[0]) for claim, key in keys.items())
        claim_rows.save_vectors(db, vectors, versions.encoder)
        return list(wordings)
