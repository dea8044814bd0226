"""A batch's posts into claims."""

from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

from rumorwatch.pipeline.following import Moved, follow
from rumorwatch.pipeline.labelling import Conversation, Encoded, is_readable
from rumorwatch.pipeline.sightings import sightings
from rumorwatch.pipeline.vectors import recall
from rumorwatch.posts import Key
from rumorwatch.store import cases as case_rows
from rumorwatch.store import checks, members
from rumorwatch.store import claims as claim_rows
from rumorwatch.store import posts as post_rows
from rumorwatch.store.database import Connection
from rumorwatch_models.claims.grouping import Claims, Placed, Sighting
from rumorwatch_models.claims.matcher import Matcher
from rumorwatch_models.claims.relations import side_toward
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


def _home(placed: Placed) -> int:
    return placed.claim.merged_into or cast(int, placed.claim.id)


@dataclass(frozen=True)
class Grouper:
    models: Inference
    matcher: Matcher

    def settle(self, db: Connection, batch: Settled, versions: Versions) -> Moved:
        """An alerted root keeps a claim, checkable or not."""
        doubted = {c.root for c in batch.conversations.values() if c.root and c.is_doubted_rumor}
        fresh = {each.post.key: each for each in batch.unread}
        edited = members.by_key(
            db, [k for k in batch.roots if k in fresh and k in batch.stored_before]
        )
        with_case = case_rows.having(db, "claim", set(edited.values()))
        alerted = {root for root, claim in edited.items() if claim in with_case}
        lacking = doubted - fresh.keys() - members.by_key(db, doubted).keys()
        for key, post in sorted(post_rows.find(db, lacking).items()):
            fresh[key] = Encoded(post, batch.roots[key].vector)
        kept = {key for key in doubted | alerted if is_readable(batch.roots[key].post.text)}
        seen = sightings(list(fresh.values()), batch.checkable | kept)
        posts = dict(zip(fresh, seen, strict=True))
        claims = self.group(db, posts, batch.former_roots | batch.roots.keys(), versions)
        if not fresh or not (claims or any(each.post.original_id for each in fresh.values())):
            return Moved(set(), claims)
        # Under the lock, one of a repost and its original sees the other.
        claim_rows.lock(db)
        moved = follow(db, self.matcher, post_rows.numbers(db, fresh).values())
        return moved._replace(claims=moved.claims | claims)

    def group(
        self,
        db: Connection,
        posts: Mapping[Key, Sighting],
        roots: Collection[Key],
        versions: Versions,
    ) -> set[int]:
        """Places new and edited posts, and adds to each claim what changed under its `roots`.

        Returns the claims that changed. If there are any, it leaves the claims' lock held.
        """
        numbers = post_rows.numbers(db, {*posts, *roots})
        seen = {numbers[key]: post for key, post in posts.items()}
        blank = {number for number, post in seen.items() if not post.text}
        belonging = members.claims_of(db, numbers.values())
        marks = {mark for post in seen.values() for mark in post.marks.all}
        checkable = [post for post in seen.values() if post.checkable]
        if not (checkable or belonging or claim_rows.marked(db, marks)):
            return set()
        # The slow search holds no lock. Under the lock, the claims made since are added to it.
        searched = claim_rows.newest(db)
        distinct = {(p.marks.copy or p.text, p.at and p.at.date()): p for p in checkable}
        near = claim_rows.near(db, list(distinct.values()), versions.encoder)
        claim_rows.lock(db)
        # Asked again, since a moderator may have merged or split a claim meanwhile.
        belonging = members.claims_of(db, belonging) if belonging else {}
        left = {post: claim for post, claim in belonging.items() if post in seen}
        with members.recounted(db, belonging, numbers.values()):
            for post in left.keys() - members.remove(db, left) if left else ():
                self._read_again(db, post, seen.pop(post), left[post], versions)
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
                worded += self.reword(db, left, versions)
            # A claim's vector is its first post's, which may be one that is now erased.
            if bereft := {claim for post, claim in left.items() if post in blank}:
                self._take_vectors(db, claim_rows.worded_by(db, bereft), versions)
        moved = {*left.values(), *map(_home, placed.values())}
        members.set_times(db, moved)
        if worded:
            checks.add(db, worded)
        return moved.union(belonging.values())

    def _read_again(
        self, db: Connection, post: int, seen: Sighting, claim: int, versions: Versions
    ) -> None:
        """An edited post stays where a moderator put it, and may have changed sides."""
        for each in claim_rows.load(db, [claim], versions.encoder).values():
            own, theirs = map(self.matcher.read, (seen.text, each.text))
            members.set_side(db, post, side_toward(own, theirs, each.side))

    def _save(
        self, db: Connection, placed: Mapping[int, Placed], seen: Mapping[int, Sighting]
    ) -> list[int]:
        """Returns the claims that have new words."""
        ids = {post: cast(int, each.claim.id) for post, each in placed.items()}
        members.add(db, ((post, _home(p), p.side, seen[post].at) for post, p in placed.items()))
        claim_rows.add_marks(db, ((m, ids[post]) for post, p in placed.items() for m in p.marks))
        wordings = {ids[post]: post for post, each in placed.items() if each.gave_wording}
        claim_rows.set_wordings(db, wordings)
        return list(wordings)

    def reword(self, db: Connection, left: Mapping[int, int], versions: Versions) -> list[int]:
        """No claim keeps the words of a post that was edited, or has left it."""
        successors = claim_rows.successors(db, set(left.values()), left)
        wordings = {claim: found and found[0] for claim, found in successors.items()}
        claim_rows.set_wordings(db, wordings)
        keys = {claim: found[1] for claim, found in successors.items() if found}
        self._take_vectors(db, keys, versions)
        return list(wordings)

    def _take_vectors(self, db: Connection, keys: Mapping[int, Key], versions: Versions) -> None:
        posts = recall(db, self.models, set(keys.values()), versions)
        vectors = ((claim, meanings(posts[key].vector[None])[0]) for claim, key in keys.items())
        claim_rows.save_vectors(db, vectors, versions.encoder)
