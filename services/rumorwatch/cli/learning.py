"""`train`, `evaluate` and `models`."""

import logging
from pathlib import Path

import click

log = logging.getLogger(__name__)

_FOLDER = click.Path(file_okay=False, path_type=Path)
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
    type=click.Choice(["shipped", "distilled"]),
    default="shipped",
    help="shipped suits a CPU; distilled adds teacher models and wants a GPU.",
)
def train(data: Path, out: Path, recipe: str) -> None:
    """Remake the models from a data folder. A stopped run carries on where it was."""
    from rumorwatch.settings import load_settings
    from rumorwatch_models.corpora import DataFolder
    from rumorwatch_models.folder import ENCODER_BACKBONE, VERIFIER_BACKBONE, Backbone, ModelFolder
    from rumorwatch_models.training import stages
    from rumorwatch_models.training.recipes import RECIPES

    chosen = load_settings().models
    encoder, verifier = (
        Backbone(str(folder.resolve())) if folder else default
        for folder, default in (
            (chosen.encoder_backbone, ENCODER_BACKBONE),
            (chosen.verifier_backbone, VERIFIER_BACKBONE),
        )
    )
    stages.train(DataFolder(data), ModelFolder(out), encoder, verifier, RECIPES[recipe])
    log.info("Done. To use these models, set RUMORWATCH_MODELS_FOLDER=%s", out.resolve())


@click.command()
@_data
@click.option(
    "--task",
    "tasks",
    type=click.Choice(["stance", "rumor", "abuse", "discourse", "verifier"]),
    multiple=True,
    help="Score only this. May be repeated.",
)
def evaluate(data: Path, tasks: tuple[str, ...]) -> None:
    """Score the served models on the test sets, beside simple baselines."""
    from tabulate import tabulate

    from rumorwatch.inference.local import open_models
    from rumorwatch.settings import load_settings
    from rumorwatch_models.corpora import DataFolder
    from rumorwatch_models.evaluation import TASKS

    settings, rows = load_settings(), []
    served = open_models(settings.models, settings.cache)
    for task in tasks or TASKS:
        log.info("Scoring %s", task)
        for score in TASKS[task](served, DataFolder(data)):
            rows.append(
                (score.measure, score.rows, score.served, score.baseline, score.baseline_name)
            )
    headers = ("measure", "rows", "served", "baseline", "the baseline is")
    click.echo(tabulate(rows, headers, "github", floatfmt=".1f"))


@click.group()
def models() -> None:
    """Manage the models."""


@models.command()
@click.argument("repository", type=_FOLDER)
def export(repository: Path) -> None:
    """Write the models into the model REPOSITORY of a Triton server of your own."""
    from rumorwatch.inference.local import model_folder
    from rumorwatch.inference.repository import write_repository
    from rumorwatch.settings import load_settings

    write_repository(model_folder(load_settings().models), repository)
    log.info("Written to %s. Triton's Python must be able to import rumorwatch.", repository)
