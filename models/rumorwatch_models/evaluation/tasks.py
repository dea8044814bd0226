"""What can be scored, by name."""

from collections.abc import Callable, Iterator

from rumorwatch_models.corpora import DataFolder
from rumorwatch_models.evaluation import (
    adaptation,
    claims,
    posts,
    reviews,
    targets,
    topics,
    transfer,
    verifier,
)
from rumorwatch_models.evaluation.measures import Table
from rumorwatch_models.training.features import Features

TASKS: dict[str, Callable[[Features, DataFolder], Iterator[Table]]] = {
    "stance": posts.score_stance,
    "rumor": posts.score_rumor,
    "abuse": posts.score_abuse,
    "checkable": posts.score_checkable,
    "targets": targets.score_targets,
    "transfer": transfer.score_transfer,
    "graph": transfer.score_graph,
    "new-targets": adaptation.score_new_targets,
    "sources": reviews.score_sources,
    "topics": topics.score_topics,
    "matching": claims.score_matching,
    "grouping": claims.score_grouping,
    "verifier": verifier.score_verifier,
}
