"""Removing an import, as if it had never been made."""

from dataclasses import replace

from tqdm import tqdm

from rumorwatch.inference.active import pin
from rumorwatch.pipeline.batches import Pipeline
from rumorwatch.pipeline.retries import patiently
from rumorwatch.store import audit, imports, purging
from rumorwatch.store import claims as claim_rows
from rumorwatch.store import posts as post_rows
from rumorwatch.store.database import Connection
from rumorwatch.store.target_stances import EVERY_POST

_POSTS_A_STEP = 1_024


def _remove_some(db: Connection, pipeline: Pipeline, number: int, below: int) -> dict[int, bool]:
    """Whether each post was removed, or is another import's too."""
    released = imports.release(db, number, below, _POSTS_A_STEP)
    if before := post_rows.find(db, [key for key in released.values() if key]):
        erased = {key: post.erased() for key, post in before.items()}
        changes = pipeline.write(db, erased, before, {}, pin(db, pipeline.models))
        replace(pipeline.alerter, publish=False).review(db, changes)
        claim_rows.lock(db)
        rootless = purging.posts(db, [n for n, key in released.items() if key], changes.claims)
        if left := post_rows.find(db, post_rows.find_dependents(db, (), rootless)):
            pipeline.relabel(db, left)
    return {post: key is not None for post, key in released.items()}


def remove_import(pipeline: Pipeline, name: str, actor: str) -> tuple[int, int]:
    """How many posts went, and how many stay. Each step commits, so it can be stopped."""
    with pipeline.database.transaction() as db:
        total = imports.size(db, number := imports.find(db, name))
        audit.record(db, actor, "import.removed", name=name, posts=total)
    below, removed = EVERY_POST, 0

    def step() -> dict[int, bool]:
        with pipeline.database.transaction() as db:
            if not (done := _remove_some(db, pipeline, number, below)):
                claim_rows.lock(db)
                purging.surges(db)
                imports.remove(db, number, name)
            return done

    with tqdm(total=total, unit="post", leave=False, disable=None) as progress:
        while done := patiently(step, pipeline.stopping):
            below, removed = min(done), removed + sum(done.values())
            progress.update(len(done))
    return removed, total - removed
