"""Bringing stored labels to the active model version."""

from tqdm import tqdm

from rumorwatch.inference.active import pin
from rumorwatch.pipeline.batches import Pipeline
from rumorwatch.pipeline.retries import patiently
from rumorwatch.store import labels as label_rows
from rumorwatch.store import posts as post_rows
from rumorwatch.store import targets as target_rows

_POSTS_A_STEP = 512


def relabel_posts(pipeline: Pipeline) -> tuple[str, int]:
    """The version, and how many posts had another. Each step commits, so it can be stopped.

    Stances toward targets are left queued for a `Rereader`.
    """
    database, version, after, total = pipeline.database, "", 0, 0

    def step() -> bool:
        nonlocal version, after, total
        with database.transaction() as db:
            if (active := pin(db, pipeline.models).versions.labels) != version:
                target_rows.outdate(db)
                counts = label_rows.by_version(db)
                progress.reset(left := sum(counts.values()) - counts.get(active, 0))
                start, total = 0, max(total, left)
            elif not (numbers := label_rows.others(db, active, after, _POSTS_A_STEP)):
                return False
            else:
                pipeline.relabel(db, post_rows.find(db, numbers))
                progress.update(len(numbers))
                start = max(numbers.values())
        version, after = active, start
        return True

    with tqdm(desc="posts", unit="post", leave=False, disable=None) as progress:
        while patiently(step, pipeline.stopping):
            pass
    return version, total
