"""Correcting a post's label. Counts, claims and alerts follow, and it becomes a training label."""

from functools import partial
from typing import Literal

from rumorwatch.errors import NotFoundError, UserError
from rumorwatch.pipeline.alerting import Changes
from rumorwatch.pipeline.batches import Pipeline
from rumorwatch.pipeline.following import follow
from rumorwatch.posts import Post
from rumorwatch.store import audit, corrections, members, merges, target_stances
from rumorwatch.store import claims as claim_rows
from rumorwatch.store import labels as label_rows
from rumorwatch.store import posts as post_rows
from rumorwatch.store import targets as target_rows
from rumorwatch.store.database import Connection
from rumorwatch_models.labels import STANCES, TARGET_STANCES

Label = Literal["stance", "abuse", "rumor", "side", "target"]
VALUES: dict[Label, tuple[str, ...]] = {
    "stance": STANCES,
    "abuse": ("yes", "no"),
    "rumor": ("yes", "no"),
    "side": ("asserts", "disputes", "questions"),
    "target": TARGET_STANCES,
}


def _check(db: Connection, number: int, label: Label, value: str, target: int | None) -> Post:
    if not (post := post_rows.by_number(db, number)):
        raise NotFoundError(f"There is no post {number}.")
    if post.deleted:
        raise UserError("This post is deleted.")
    if value not in VALUES[label]:
        raise UserError(f"{label} is one of {', '.join(VALUES[label])}.")
    if (label == "target") != (target is not None):
        raise UserError("Give a target with the label `target`, and only then.")
    if target is not None and target not in target_rows.watched(db).values():
        raise NotFoundError(f"There is no target {target}.")
    is_root, stance = label_rows.place_of(db, number)
    if label == "rumor" and not is_root:
        raise UserError("Only the root of a conversation is labelled as a rumor or not.")
    if label == "stance" and not stance:
        raise UserError("This post has no stance: it has no text, or its root has not arrived.")
    return post


def correct(
    db: Connection,
    pipeline: Pipeline,
    number: int,
    label: Label,
    value: str,
    target: int | None,
    moderator: str,
) -> None:
    post = _check(db, number, label, value, target)
    save = partial(corrections.save, db, number, label, target, value, moderator)
    if target is not None:
        target_stances.correct(db, post.key, target, value)
        save()
    elif label == "side":
        claim_rows.lock(db)
        if not (claim := members.claims_of(db, [number]).get(number)):
            raise UserError("This post is in no claim, so it takes no side.")
        merges.set_side(db, number, value)
        save()
        moved = {number, *follow(db, pipeline.matcher, [number]).posts}
        pipeline.alerter.review(db, Changes(claims={claim: None}, moved=moved))
    else:
        pipeline.relabel(db, {post.key: post}, save)
    details = {"post": number, "label": label, "value": value} | (
        {"target": target} if target else {}
    )
    audit.record(db, moderator, "post.corrected", **details)
