"""Scores the default rules, and learning from decisions, by replays into a scratch database."""

import json
import sys
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from pathlib import Path
from statistics import mean, median

import numpy as np
from tqdm import tqdm

from rumorwatch.adaptation.rounds import run_round
from rumorwatch.alerts.rulefile import parse_rules
from rumorwatch.alerts.rules import Rules
from rumorwatch.inference.active import pin
from rumorwatch.library.factchecks import read_factcheck
from rumorwatch.library.importing import Importer
from rumorwatch.moderation import deciding
from rumorwatch.pipeline.alerting import Alerter
from rumorwatch.pipeline.batches import Pipeline
from rumorwatch.pipeline.embedded import catch_up
from rumorwatch.pipeline.labelling import chunks
from rumorwatch.records import Record
from rumorwatch.settings import Settings
from rumorwatch.stack.state import postgres_url
from rumorwatch.store import alerts
from rumorwatch.store.database import Connection, Database
from rumorwatch_models.claims.matcher import Matcher
from rumorwatch_models.corpora import TEST_EVENTS, DataFolder, Row
from rumorwatch_models.evaluation.measures import Table, macro_f1, with_mean
from rumorwatch_models.evaluation.served import rumor_probabilities
from rumorwatch_models.serving.models import Models
from rumorwatch_models.sets import rumor

_EVERYDAY = ("pstance", "mt-csd", "mastodon-acts")
# The posts of each such stretch of event time make a batch, so an alert is at most this late.
_BATCH_SECONDS = 30
_DECIDED = 50


@contextmanager
def _scratch(models: Models, cache: Path, rules: Rules) -> Iterator[Pipeline]:
    with tempfile.TemporaryDirectory() as home:
        # Built and not read, so that no variable can point it at a team's database.
        settings = Settings.model_construct(home=Path(home), cache=cache)
        with postgres_url(settings) as url, closing(Database(url)) as database:
            matcher = Matcher.load(models.folder.matcher)
            yield Pipeline(database, models, matcher, Alerter(lambda: rules, publish=False))


def _feed(pipeline: Pipeline, batches: Iterable[Sequence[Row]]) -> None:
    for batch in tqdm(list(batches), "replay", leave=False, disable=None):
        pipeline.process([Record("replay", 0, json.dumps(row).encode()) for row in batch])


def in_time_order(rows: Iterable[Row]) -> Iterator[list[Row]]:
    def seconds(row: Row) -> float:
        return datetime.fromisoformat(row["created_at"]).timestamp()

    stretches = groupby(sorted(rows, key=seconds), lambda row: seconds(row) // _BATCH_SECONDS)
    return (list(batch) for _, batch in stretches)


def _unseen_events(models: Models, cache: Path, data: DataFolder) -> Table:
    gold = {e.row["id"]: bool(y) for e, y in rumor.roots(rumor.unseen_threads(data)).pairs()}
    with _scratch(models, cache, parse_rules(b"")) as pipeline:
        _feed(pipeline, in_time_order(post.row for post in data.pheme(*TEST_EVENTS)))
        with pipeline.database.transaction() as db:
            under = [row for row in alerts.roots_under(db, "rumor") if row[0] in gold]
    caught = [row for row in under if gold[row[0]]]
    firsts: dict[int, float] = {}
    for _, alert, minutes in caught:
        firsts[alert] = max(minutes, firsts.get(alert, 0))
    figures = [
        100 * mean([gold[root] for root, *_ in under] or [0]),
        100 * len(caught) / max(sum(gold.values()), 1),
        len({alert for _, alert, _ in under}),
        median([minutes for *_, minutes in caught] or [0]),
        median(list(firsts.values()) or [0]),
    ]
    return Table(
        f"Rumor alerts: two unseen PHEME events in time order, {len(gold):,} conversations",
        [
            *("rumors among the alerted", "alerted among the rumors", "alerts"),
            *("median minutes from a root", "from an alert's first root"),
        ],
        {"default rules": figures},
    )


def _everyday_opinion(models: Models, cache: Path, data: DataFolder) -> Table:
    rules = parse_rules(b"")
    rules = replace(rules, budgets=dict.fromkeys(rules.budgets, sys.maxsize))
    posts = [row | {"platform": name} for name in _EVERYDAY for row in data.rows(f"{name}/test")]
    library = [
        read_factcheck("test", row) for row in data.rows("checkthat2020-matching/factchecks")
    ]
    with _scratch(models, cache, rules) as pipeline:
        _feed(pipeline, chunks(posts, 16))
        Importer(pipeline.database, models, pipeline.matcher).load(library, threading.Event())
        catch_up(pipeline)
        with pipeline.database.transaction() as db:
            counts, _ = alerts.since(db, 0)
    return Table(
        f"Alerts in 1,000 posts of everyday opinion, with no budget: {len(posts):,} posts and "
        f"{len(library):,} fact-checks. They are undated, so none can make a surge",
        list(rules.budgets),
        {"default rules": [1_000 * counts.get(kind, 0) / len(posts) for kind in rules.budgets]},
        list(rules.budgets),
    )


def score_alerts(models: Models, cache: Path, data: DataFolder) -> Iterator[Table]:
    yield _unseen_events(models, cache, data)
    yield _everyday_opinion(models, cache, data)


def _decide(db: Connection, gold: dict[str, bool]) -> set[str]:
    """Each of the first alerts, by what most of its roots are. Returns the roots so decided."""
    under = defaultdict(list)
    for root, alert, _ in alerts.roots_under(db, "rumor"):
        under[alert].append(root)
    first = sorted(under)[:_DECIDED]
    for alert, case, version in alerts.cases_of(db, first):
        is_rumor = mean(gold[root] for root in under[alert]) >= 0.5
        deciding.decide(db, case, version, "false" if is_rumor else "harmless", "", "moderator")
    return {root for alert in first for root in under[alert]}


def _new_event(models: Models, cache: Path, data: DataFolder, event: str) -> dict[str, float]:
    posts = data.pheme(event)
    gold = {root.row["id"]: bool(label) for root, label in rumor.roots(posts).pairs()}
    unseen = {post.row["id"] for post in rumor.unseen_threads(data)}
    batches, answers = in_time_order(post.row for post in posts), {}
    with _scratch(models, cache, parse_rules(b"")) as pipeline:
        database = pipeline.database
        for batch in batches:
            _feed(pipeline, [batch])
            with database.transaction() as db:
                if alerts.since(db, 0)[0].get("rumor", 0) >= _DECIDED:
                    break
        run_round(database.url, models, models.folder)
        with database.transaction() as db:
            answers["adapted to the stream alone"] = pin(db, models).models
            decided = _decide(db, gold)
        run_round(database.url, models, models.folder)
        with database.transaction() as db:
            answers[f"adapted after {_DECIDED} decisions"] = pin(db, models).models
    rest = np.array([root in unseen and root not in decided for root in gold])
    labels = np.array(list(gold.values()))[rest]
    return {
        name: macro_f1(labels, rumor_probabilities(each, posts)[rest] >= 0.5)
        for name, each in ({"unadapted": models.adapted(None)} | answers).items()
    }


def score_new_events(models: Models, cache: Path, data: DataFolder) -> Iterator[Table]:
    scores = [_new_event(models, cache, data, event) for event in TEST_EVENTS]
    yield Table(
        f"A new event: PHEME in time order until its {_DECIDED}th rumor alert, and then macro-F1 "
        "on the roots that no decision covered",
        [*TEST_EVENTS, "mean"],
        {name: with_mean([each[name] for each in scores]) for name in scores[0]},
    )
