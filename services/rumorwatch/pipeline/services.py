"""What runs beside the labelling in every worker and `watch`, each on a thread of its own."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from rumorwatch.errors import UserError
from rumorwatch.library.importing import Importer
from rumorwatch.library.reading import read_source
from rumorwatch.pipeline.alerting import Alerter
from rumorwatch.pipeline.background import in_background
from rumorwatch.pipeline.checking import Checker
from rumorwatch.pipeline.rereading import Rereader
from rumorwatch.pipeline.retries import patiently
from rumorwatch.store import feeds
from rumorwatch.store.database import Database
from rumorwatch_models.claims.matcher import Matcher
from rumorwatch_models.errors import ModelError
from rumorwatch_models.serving.interface import Inference

log = logging.getLogger(__name__)

_FEED_POLL_SECONDS = 5


def import_due_feed(database: Database, importer: Importer, stopping: threading.Event) -> bool:
    """Says whether one was due. A source that fails leaves the library as it was."""
    with database.transaction() as db:
        if not (source := feeds.take_due(db)):
            return False
    try:
        contents = read_source(source)
        counts = importer.load([entry for _, entry in contents.entries], stopping)
        error, bad = None, contents.letters
        problem = (
            f"{len(bad):,} bad rows, the first at {bad[0].record.position}: {bad[0].reason}"
            if bad
            else None
        )
        log.info("Imported %s: %s", source.name, dict(counts))
    except (UserError, ModelError) as refusal:
        error = problem = str(refusal)
    if problem:
        log.warning("Importing %s: %r", source.name, problem)
    if not stopping.is_set():
        with database.transaction() as db:
            feeds.report(db, source.name, problem, done=error is None)
    return True


@contextmanager
def background_work(
    url: Callable[[], str], models: Callable[[], Inference], matcher: Matcher, alerter: Alerter
) -> Iterator[None]:
    """`models` is asked once for each thread."""
    with ExitStack() as stack:
        targets, claims, library = (stack.enter_context(closing(Database(url))) for _ in range(3))
        stopping = threading.Event()
        step = partial(import_due_feed, library, Importer(library, models(), matcher), stopping)
        for work in (
            Rereader(targets, models(), alerter).in_background(),
            Checker(claims, models(), matcher, alerter).in_background(),
            in_background(
                "feeds", partial(patiently, step, stopping), stopping, _FEED_POLL_SECONDS
            ),
        ):
            stack.enter_context(work)
        yield
