"""`train` and `evaluate`."""

import logging
from dataclasses import replace
from pathlib import Path

import click

log = logging.getLogger(__name__)

_FOLDER = click.Path(file_okay=False, path_type=Path)
# Named here too, since the modules that define them take seconds to import.
PART_NAMES = ("memory", "discriminator", "graph", "topics", "discourse")
TASK_NAMES = (
    *("stance", "rumor", "abuse", "checkable"),
    *("targets", "transfer", "graph", "new-targets", "sources", "topics"),
    *("matching", "grouping", "verifier", "alerts", "new-events"),
)
_PART = click.Choice(PART_NAMES)
_data = click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    required=True,
    help="The folder of data sets.",
)


@click.command()
@_data
@click.option("--out", type=_FOLDER, default="trained", help="The model folder to make.")
@click.option(
    "--recipe",
    type=click.Choice(["shipped", "large"]),
    default="shipped",
    help="shipped suits a CPU; large trains on more, for longer, and wants a GPU.",
)
@click.option("--with", "added", type=_PART, multiple=True, help="Use a part that is off.")
@click.option("--without", "dropped", type=_PART, multiple=True, help="Leave a part out.")
@click.option(
    "--graph",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="ConceptNet, in place of the data folder's. Implies --with graph.",
)
def train(
    data: Path,
    out: Path,
    recipe: str,
    added: tuple[str, ...],
    dropped: tuple[str, ...],
    graph: Path | None,
) -> None:
    """Remake the models from a data folder. A stopped run carries on where it was."""
    from rumorwatch.inference.local import open_models
    from rumorwatch.settings import load_settings
    from rumorwatch_models import folder
    from rumorwatch_models.corpora import DataFolder
    from rumorwatch_models.training import stages
    from rumorwatch_models.training.recipes import RECIPES

    settings, sets = load_settings(), DataFolder(data)
    chosen = settings.models
    backbones = stages.Backbones(
        *(
            folder.Backbone(str(path.resolve())) if path else default
            for path, default in (
                (chosen.encoder_backbone, folder.ENCODER_BACKBONE),
                (chosen.verifier_backbone, folder.VERIFIER_BACKBONE),
                (chosen.toxicity_backbone, folder.TOXICITY_BACKBONE),
            )
        )
    )
    parts = RECIPES[recipe].parts.union(added, ["graph"] if graph else []).difference(dropped)
    made = open_models(chosen.model_copy(update={"folder": out}), settings.cache)
    stages.train(sets, made, backbones, replace(RECIPES[recipe], parts=parts), graph or sets.graph)
    log.info("Done. To use these models, set RUMORWATCH_MODELS_FOLDER=%s", out.resolve())


@click.command()
@_data
@click.option(
    "--task",
    "tasks",
    type=click.Choice(TASK_NAMES),
    multiple=True,
    help="Score only this. May be repeated.",
)
def evaluate(data: Path, tasks: tuple[str, ...]) -> None:
    """Score the served models on the test sets, beside simple baselines and ablations."""
    from tabulate import tabulate

    from rumorwatch.evaluation import score_alerts, score_new_events
    from rumorwatch.inference.local import open_models
    from rumorwatch.settings import load_settings
    from rumorwatch_models.corpora import DataFolder
    from rumorwatch_models.evaluation.tasks import TASKS
    from rumorwatch_models.training.features import Features

    settings = load_settings()
    features = Features(open_models(settings.models, settings.cache))
    scorers = TASKS | {
        "alerts": lambda _, sets: score_alerts(features.models, settings.cache, sets),
        "new-events": lambda _, sets: score_new_events(features.models, settings.cache, sets),
    }
    for task in tasks or scorers:
        log.info("Scoring %s", task)
        for table in scorers[task](features, DataFolder(data)):
            rows = [(name, *figures) for name, figures in table.rows.items()]
            formats = [
                "",
                *(
                    ".3f" if c in table.fractions else ".2f" if table.precise else ".1f"
                    for c in table.columns
                ),
            ]
            text = tabulate(rows, ["model", *table.columns], "github", floatfmt=formats)
            click.echo(f"{table.title}\n\n{text}\n")
