"""The models in this process, as the settings choose them."""

from pathlib import Path

from rumorwatch.settings import ModelSettings
from rumorwatch_models.claims.matcher import Matcher
from rumorwatch_models.folder import SHIPPED, ModelFolder
from rumorwatch_models.serving.models import Models, open_runtime


def model_folder(settings: ModelSettings) -> ModelFolder:
    path = settings.folder or SHIPPED
    return ModelFolder(path, settings.encoder_backbone, settings.verifier_backbone)


def open_models(settings: ModelSettings, cache: Path) -> Models:
    folder = model_folder(settings)
    return Models(folder, open_runtime(folder, cache / "models", settings.device))


def open_matcher(settings: ModelSettings) -> Matcher:
    """It reads words and needs no network, so it always runs where the pipeline does."""
    folder = model_folder(settings)
    folder.digest("matcher")  # Names the file if it is missing.
    return Matcher.load(folder.matcher)
