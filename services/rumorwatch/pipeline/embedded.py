"""The pipeline with its models in this process."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from rumorwatch.inference.local import open_matcher, open_models
from rumorwatch.pipeline.alerting import Alerter
from rumorwatch.pipeline.batches import Pipeline
from rumorwatch.pipeline.checking import Checker
from rumorwatch.pipeline.rereading import Rereader
from rumorwatch.pipeline.services import background_work
from rumorwatch.settings import Settings
from rumorwatch.store.database import Database
from rumorwatch.store.search import has_evidence
from rumorwatch.store.targets import watched
from rumorwatch_models.folder import FOR_POSTS, FOR_TARGETS, Part


@contextmanager
def embedded(
    settings: Settings, url: Callable[[], str], alerter: Alerter, *needed: Part
) -> Iterator[Pipeline]:
    """The slow work runs beside it. The models that it will need are built first."""
    models, matcher = open_models(settings.models, settings.cache), open_matcher(settings.models)
    with closing(Database(url)) as database:
        # Only a server that goes away later is waited for.
        with database.transaction() as db:
            parts = [*FOR_POSTS, *needed, *(FOR_TARGETS if watched(db) else ())]
            parts += ["verifier"] if has_evidence(db) else []
        models.runtime.prepare(*dict.fromkeys(parts))
        with background_work(url, lambda: models, matcher, alerter):
            yield Pipeline(database, models, matcher, alerter)


def catch_up(pipeline: Pipeline) -> None:
    """Returns once the slow work on all that is stored now is done."""
    Rereader(pipeline.database, pipeline.models, pipeline.alerter).finish()
    Checker(pipeline.database, pipeline.models, pipeline.matcher, pipeline.alerter).finish()
